/* An advisor's answer. */
#include "cmd/b-policy/advice.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	struct advice advice;

	if (advice_parse(arena, input, "t1", input.n & 1, &advice) && advice.reason)
		must_be_harmless(str(advice.reason));

	const char *quoted = advice_quote(arena, input);
	must_be_harmless(str(quoted ? quoted : ""));
}
