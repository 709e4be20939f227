/*
 * usage: terminal-play [STEP ...] -- COMMAND [ARGUMENT ...]
 *
 * Run a command in front on a new terminal of 24 rows and 80 columns, and play its user:
 *
 *   see:TEXT       wait until this shows, after what was last seen
 *   type:KEYS      type these
 *   size:ROWS,COLS resize the window
 *   kill:SIGNAL    send this number to the command
 *
 * Print all that it showed, less carriage returns, and then a line such as "exit 0, modes kept" or
 * "signal 2, modes changed".
 */
#include <err.h>
#include <poll.h>
#include <pty.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

#include "common/base/file.h"

#define PATIENCE_MS 30000

struct screen {
	int terminal;
	pid_t pid;
	char shown[MiB];
	size_t size, seen;
};

static void
give_up(const struct screen *s, const char *awaited)
{
	kill(s->pid, SIGKILL);
	errx(2, "waited in vain for %s, and saw:\n%s", awaited, s->shown);
}

/* False once the terminal has been closed. */
static bool
watch(struct screen *s, const char *awaited)
{
	struct pollfd ready = { .fd = s->terminal, .events = POLLIN };
	char chunk[4 * KiB];

	if (poll(&ready, 1, PATIENCE_MS) != 1)
		give_up(s, awaited);

	ssize_t n = read(s->terminal, chunk, sizeof(chunk));
	for (ssize_t i = 0; i < n && s->size < sizeof(s->shown) - 1; i++)
		if (chunk[i] != '\r')
			s->shown[s->size++] = chunk[i];
	return n > 0;
}

static void
see(struct screen *s, const char *text)
{
	const char *found;

	while (!(found = strstr(s->shown + s->seen, text)))
		if (!watch(s, text))
			give_up(s, text);
	s->seen = (size_t)(found - s->shown) + strlen(text);
}

static bool
resize(const struct screen *s, char *text)
{
	struct winsize size = { .ws_row = (unsigned short)strtoul(text, &text, 10) };

	size.ws_col = (unsigned short)strtoul(text + (*text == ','), NULL, 10);
	return ioctl(s->terminal, TIOCSWINSZ, &size) == 0;
}

static bool
play(struct screen *s, char *step)
{
	const char *verb = strsep(&step, ":");

	if (!step)
		return false;
	if (streq(verb, "type"))
		return write_all(s->terminal, str(step));
	if (streq(verb, "size"))
		return resize(s, step);
	if (streq(verb, "kill"))
		return kill(s->pid, (int)strtol(step, NULL, 10)) == 0;
	if (!streq(verb, "see"))
		return false;
	see(s, step);
	return true;
}

static bool
same_modes(const struct termios *a, const struct termios *b)
{
	return a->c_iflag == b->c_iflag && a->c_oflag == b->c_oflag && a->c_lflag == b->c_lflag &&
	    memcmp(a->c_cc, b->c_cc, sizeof(a->c_cc)) == 0;
}

static void
start(struct screen *s, char **command, struct termios *modes)
{
	static const int keyboard[] = { SIGINT, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU };
	struct winsize size = { .ws_row = 24, .ws_col = 80 };
	int inner;

	/* The modes are read before the command exists, which might change them. */
	if (openpty(&s->terminal, &inner, NULL, NULL, &size) < 0 || tcgetattr(inner, modes) < 0 ||
	    (s->pid = fork()) < 0)
		err(2, "can't start");
	if (s->pid == 0) {
		close(s->terminal);
		login_tty(inner);
		for (size_t i = 0; i < LEN(keyboard); i++)
			signal(keyboard[i], SIG_DFL);
		execvp(command[0], command);
		err(2, "%s", command[0]);
	}
	close(inner);
}

int
main(int argc, char **argv)
{
	static struct screen s;
	struct termios before, after;
	int dashes = 1, status;

	while (dashes < argc && !streq(argv[dashes], "--"))
		dashes++;
	if (dashes + 1 >= argc)
		errx(2, "usage: terminal-play [STEP ...] -- COMMAND [ARGUMENT ...]");
	start(&s, argv + dashes + 1, &before);
	for (int i = 1; i < dashes; i++)
		if (!play(&s, argv[i]))
			give_up(&s, argv[i]);
	while (watch(&s, "the end"))
		continue;
	if (waitpid(s.pid, &status, 0) < 0 || tcgetattr(s.terminal, &after) < 0)
		err(2, "can't finish");
	printf("%s%s %d, modes %s\n", s.shown, WIFEXITED(status) ? "exit" : "signal",
	    WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
	    same_modes(&before, &after) ? "kept" : "changed");
	return 0;
}
