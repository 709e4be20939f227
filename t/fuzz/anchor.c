/* A witness's answers to b-ledger anchor, one to a field, each as b-witness submit prints it. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/self.h"
#include "t/fuzz/lib/fuzz.h"

static struct arena *answers_arena;
static struct str answers;

static int
next_answer(int ends[2])
{
	ends[0] = dup(input_fd(take_field(answers_arena, &answers)));
	ends[1] = dup(ends[0]);
	return 0;
}

/* No process is started, and none is signalled. */
#define tool_path(arena, tool) (tool)
#define pipe2(ends, flags) next_answer(ends)
#define fork() INT_MAX
#define kill(pid, signal) (void)0
#define waitpid(pid, status, flags) (*(status) = 0)
#include "cmd/b-ledger/anchor-submit.c" /* NOLINT(bugprone-suspicious-include): for these */

void
fuzz(struct arena *arena, struct str input)
{
	AUTO_BUF struct buf note = { 0 };
	struct ledger l;
	struct anchor a = { &l, test_key(), *test_trust()->witnesses, "", .cancel = -1 };
	struct note parsed;
	int64_t time;

	answers_arena = arena;
	answers = input;
	scratch_ledger_open(&l, scratch());
	for (int i = 0; i < 3; i++)
		MUST(ledger_notice(&l, "thaw", json_new(arena, JSON_OBJECT)));
	/* Too soon for a pause before another try. */
	a.deadline = monotonic_ms() + 350;
	if (anchor_ledger(&a, &note))
		MUST(note_parse(buf_str(&note), &parsed) && parsed.n == 2 &&
		    note_cosigned_by(&parsed, &a.witness, &time) == SIGNATURE_HOLDS);
	/* Whatever a witness says, the ledger goes on. */
	MUST(ledger_notice(&l, "thaw", json_new(arena, JSON_OBJECT)));
	scratch_ledger_close(&l);
}
