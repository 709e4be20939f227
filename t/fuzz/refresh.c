/* A git index that a workload has written, beside itself with one bit changed. */
#include "cmd/b-mcp/serve.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	enum {
		HEADER_SIZE = 12
	};
	size_t at = take_byte(&input);
	char *other = arena_str(arena, input);

	if (at < input.n)
		other[at] ^= 1;

	struct str changed = exact(arena, bytes(other, input.n));
	bool same = indexes_stage_the_same(input, changed);
	MUST(same == indexes_stage_the_same(changed, input));
	MUST(!same || (at >= HEADER_SIZE && indexes_stage_the_same(input, input)));
}
