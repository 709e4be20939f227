/* What the liaison makes of a guest's frames while the command runs. */
#include <setjmp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cmd/b-vm/vm.h"
#include "common/cell/inside.h"
#include "t/fuzz/lib/fuzz.h"

#include "t/fuzz/lib/frames.h"

static jmp_buf exited;
static bool has_broker, told_end;

static int
nowhere(int flags)
{
	return open("/dev/null", flags | O_CLOEXEC);
}

static int
to_broker(void)
{
	MUST(has_broker && !told_end);
	return nowhere(O_RDWR);
}

static bool
to_runner(enum report_kind kind)
{
	MUST(!told_end);
	told_end = kind == REPORT_ENDED;
	return true;
}

#define socket(family, type, protocol) to_broker()
#define connect(fd, address, size) ((void)(size), 0)
#define tell(cell, kind, value, text, fd) ((void)(cell), to_runner(kind))
#define _exit(status) longjmp(exited, 1)
#include "cmd/b-vm/liaison.c" /* NOLINT(bugprone-suspicious-include): for take_frames() */

void
fuzz(struct arena *arena, struct str input)
{
	static struct liaison l;
	static struct cell cell;
	unsigned setting = take_byte(&input);

	cell.order = input_fd(str(""));
	has_broker = setting & 1;
	cell.grant.broker = has_broker ? json_new(arena, JSON_OBJECT) : NULL;
	cell.grant.terminal = setting & 2;
	told_end = false;
	l = (struct liaison){ &cell, .streams.link = &l.link, .killed = setting & 4,
		.last_connection = FIRST_CONNECTION - 1 };
	link_from(arena, input, &l.link);
	streams_add(&l.streams, STDIN_FILENO, nowhere(O_RDONLY), -1);
	streams_add(&l.streams, STDOUT_FILENO, -1, nowhere(O_WRONLY));
	streams_add(&l.streams, STDERR_FILENO, -1, nowhere(O_WRONLY));
	if (setjmp(exited))
		MUST(!l.has_acted);
	else if (take_frames(&l))
		MUST(l.ended == told_end && (!is_waiting_for_runner(&l) || l.ended));
	streams_close(&l.streams);
	link_free(&l.link);
}
