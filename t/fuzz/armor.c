/* Files of armored blocks: a key to enrol, approvers' answers, and the broker's roots. */
#include "cmd/b-token/token.h"
#include "t/fuzz/lib/fuzz.h"

static const char *taken_to;

/* The answers follow one another, with nothing between. */
static bool
take_next(struct str one)
{
	MUST(!taken_to || one.p == taken_to);
	taken_to = one.p + one.n;
	return true;
}

#define tally_take(tally, one) ((void)(tally), take_next(one))
#define desk_add_answer(desk, one) true
/* NOLINTBEGIN(bugprone-suspicious-include): for their readers */
#include "cmd/b-token/enroll.c"
#include "cmd/b-token/filter.c"
/* Last, since its names would shadow theirs. */
#include "cmd/b-broker/mint.c"
/* NOLINTEND(bugprone-suspicious-include) */

void
fuzz(struct arena *arena, struct str input)
{
	struct candidate c = { .comment = str("") };
	AUTO_BUF struct buf once = { 0 }, twice = { 0 };
	bool is_private;

	if (read_key(arena, input_path(input), &c, &is_private) && name_ok(c.comment))
		must_be_harmless(c.comment);

	/* What is within the armor. */
	read_private(input, &c.key);

	taken_to = NULL;
	take_answers(NULL, NULL, "file", input);
	MUST(taken_to == input.p + input.n);

	copy_certificates(&once, input);
	copy_certificates(&twice, buf_str(&once));
	MUST(str_eq(buf_str(&once), buf_str(&twice)));
}
