#include "common/runner/terminal.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

static void
set_mode(int fd, const struct termios *mode)
{
	while (tcsetattr(fd, TCSANOW, mode) < 0 && errno == EINTR)
		continue;
}

static void
make_raw(struct terminal *t)
{
	struct termios raw;

	if (!(t->raw = tcgetattr(t->input, &t->saved) == 0))
		return;
	raw = t->saved;
	cfmakeraw(&raw);
	set_mode(t->input, &raw);
}

static void
pass_size(const struct terminal *t)
{
	if (t->remote)
		send(t->master, &t->size, sizeof(t->size), MSG_NOSIGNAL | MSG_DONTWAIT);
	else
		ioctl(t->master, TIOCSWINSZ, &t->size);
}

void
terminal_join(struct terminal *t, int master, bool remote, int input, int output)
{
	*t = (struct terminal){ .master = master,
		.remote = remote,
		.input = input,
		.output = output,
		.size = { 24, 80, 0, 0 } };
	make_raw(t);
	if (t->raw)
		set_mode(master, &t->saved);
	pass_size(t);
	terminal_follow_size(t);
}

void
terminal_follow_size(struct terminal *t)
{
	struct winsize size;

	if ((ioctl(t->input, TIOCGWINSZ, &size) == 0 || ioctl(t->output, TIOCGWINSZ, &size) == 0) &&
	    memcmp(&size, &t->size, sizeof(size)) != 0) {
		t->size = size;
		pass_size(t);
	}
}

/* Only the job in front of a terminal is one that a shell is there to resume. */
void
terminal_suspend(struct terminal *t)
{
	if (!t->raw || tcgetpgrp(t->input) != getpgrp())
		return;
	terminal_restore(t);
	kill(0, SIGTSTP);
	make_raw(t);
}

char
terminal_end_key(const struct terminal *t)
{
	struct termios mode;

	return (char)(tcgetattr(t->master, &mode) == 0 ? mode.c_cc[VEOF] : CEOF);
}

void
terminal_repeat_end(struct terminal *t)
{
	struct termios mode;
	bool by_keys = tcgetattr(t->master, &mode) == 0 && !(mode.c_lflag & ICANON);

	t->end_repeated =
	    by_keys && (t->end_repeated || write(t->master, &mode.c_cc[VEOF], 1) == 1);
}

void
terminal_restore(struct terminal *t)
{
	if (t->raw)
		set_mode(t->input, &t->saved);
	t->raw = false;
}
