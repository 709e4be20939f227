/* An opening as it is stored, and as anyone can seal it for an auditor. */
#include <sodium.h>

#include "cmd/b-range/range.h"
#include "common/base/codec.h"
#include "t/fuzz/lib/fuzz.h"

static void
unseal(struct arena *arena, struct str packed)
{
	unsigned char key[crypto_box_PUBLICKEYBYTES];
	unsigned char *sealed = arena_alloc(arena, packed.n + crypto_box_SEALBYTES, 1);
	struct json *line = json_new(arena, JSON_OBJECT);
	struct opening o;

	MUST(crypto_sign_ed25519_pk_to_curve25519(key, test_key()->public.raw) == 0 &&
	    crypto_box_seal(sealed, (const unsigned char *)packed.p, packed.n, key) == 0);
	json_set_text(line, "to", test_key()->public.id);
	json_set_hex(line, "sealed", bytes(sealed, packed.n + crypto_box_SEALBYTES));
	if (!opening_unseal(line, test_key(), &o))
		return;
	MUST(o.value >= NUMBER_LEAST && o.value <= NUMBER_MOST);
	MUST(opening_matches(&o, opening_commitment(&o)));
}

/* The first field is the commitment that names the file. */
void
fuzz(struct arena *arena, struct str input)
{
	struct ranger ranger = { .openings = scratch() };
	struct str name = take_field(arena, &input), magic;
	struct point commitment;
	struct opening o;

	if (json_read_hex(json_bytes(arena, name), commitment.b, ELEMENT_SIZE)) {
		scratch_put(ranger.openings, arena_str(arena, name), input);
		MUST(!opening_load(&ranger, commitment, &o) || opening_matches(&o, commitment));
	}
	if (str_cut(&input, '\n', &magic))
		unseal(arena, input);
}
