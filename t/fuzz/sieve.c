/* A body that is searched for secrets, through encodings and compression; and then scrubbed. */
#include "common/leak/sieve.h"
#include "common/leak/scrub.h"
#include "t/fuzz/lib/fuzz.h"

#define SECRET "k9Zq2XvB7mWd4Lp8RtY3"

void
fuzz(struct arena *arena, struct str input)
{
	static const bool exempt[2];
	static struct leaks leaks, none;
	struct search search = { { .exempt = exempt }, &leaks, &none, exempt, .room = 1 * MiB };
	size_t step = 1 + take_byte(&input);
	struct scrubber scrubber = { 0 };
	struct scrubbing stream = { .blind = step & 1 };
	AUTO_BUF struct buf scrubbed = { 0 };

	if (!leaks.ready) {
		MUST(leaks_add(&leaks, str(SECRET), 1) && trail_start(-1));
		leaks_prepare(&leaks);
		leaks_prepare(&none);
		trail_add(str("Hn5Tc1GyUe6Jr0AwQs8Zx3Vb"), 1);
		trail_prepare();
	}
	scrubber_add(&scrubber, arena, str(SECRET));

	struct sieve *sieve = sieve_new(&search);
	for (struct str rest = input; rest.n;) {
		struct str piece = take_bytes_from(arena, &rest, step);

		sieve_feed(sieve, piece);
		buf_put(&scrubbed, scrub_next(&scrubber, &stream, piece, !rest.n));
	}
	MUST(search.canary || search.hunt.found ||
	    !memmem(input.p, input.n, SECRET, strlen(SECRET)));
	MUST(scrubbed.n == input.n &&
	    !memmem(buf_cstr(&scrubbed), scrubbed.n, SECRET, strlen(SECRET)));
	trail_follow(&search.hunt, input, input);
	sieve_free(sieve);
	hunt_free(&search.hunt);
	buf_free(&stream.text);
}
