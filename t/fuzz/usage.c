/* A model's answer, whole or as events, which passes unchanged while its tokens are counted. */
#include "cmd/b-broker/models.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	unsigned how = take_byte(&input);
	struct usage u = {
		.model = json_new(arena, JSON_OBJECT), .events = how & 1, .hide = how & 2
	};
	AUTO_BUF struct buf passed = { 0 };

	for (struct str rest = input; rest.n;) {
		struct str piece = take_bytes_from(arena, &rest, 1 + how / 4);

		buf_put(&passed, usage_body(&u, piece, !rest.n));
	}
	MUST(u.hide || str_eq(buf_str(&passed), input));
	buf_free(&u.text);
	buf_free(&u.out);
}
