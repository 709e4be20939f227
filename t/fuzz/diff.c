/* Two texts, and the hunks that lead from one to the other. */
#include "common/patch/patch.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	struct str then = take_field(arena, &input);
	AUTO_BUF struct buf hunks = { 0 };

	diff_write(&hunks, then, input);
	MUST((hunks.n == 0) == str_eq(then, input));
}
