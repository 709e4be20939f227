/* A command line, one word to a field, after a byte that chooses the kind of tool. */
#include <setjmp.h>
#include <stdlib.h>

#include "common/base/file.h"
#include "t/fuzz/lib/fuzz.h"

static jmp_buf exited;
static struct buf *last_words;

static _Noreturn void
leave(int status)
{
	MUST(status == STATUS_OK || status == STATUS_INVALID);
	buf_free(last_words);
	longjmp(exited, 1);
}

/* Help and wrong use end the process, with their text still in a buffer. */
#define exit(status) leave(status)
#define buf_cstr(text) buf_cstr(last_words = (text))
#define buf_str(text) buf_str(last_words = (text))
#define write_all(fd, text) ((text).n > 0)
#include "common/base/cli.c" /* NOLINT(bugprone-suspicious-include): for these */

static const struct flag flags[] = {
	{ 'q', "quiet", NULL, "" },
	{ 'o', "out", "FILE", "" },
	{ 'j', "jobs", "N", "" },
	{ FLAG_LONG, "seal-git", "[=MODE]", "" },
	{ 0 },
};

void
fuzz(struct arena *arena, struct str input)
{
	unsigned kind = take_byte(&input);
	struct cli cli = { "tool", kind & 1 ? "verb" : NULL, "usage", { NULL, flags },
		.command_follows = kind & 2, .operands_first = kind >> 2 & 1 };
	char **argv = arena_alloc(arena, input.n + 1, sizeof(*argv));
	int argc = 0;

	while (input.n)
		argv[argc++] = arena_str(arena, take_field(arena, &input));
	argv[argc] = NULL;
	if (setjmp(exited))
		return;
	cli_start(&cli, argv);
	for (int flag; (flag = cli_next(&cli));) {
		MUST(flag == FLAG_LONG || (flag == 'q') == !cli.value);
		if (flag == 'j')
			MUST(cli_number(&cli, 1, 99) <= 99);
	}
	MUST(cli.count <= argc && !cli.operands[cli.count]);
}
