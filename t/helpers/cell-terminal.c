/*
 * usage: cell-terminal PROMPT KEYS COMMAND [ARGUMENT ...]
 *
 * Run a command in front on a new terminal, and type KEYS once it has shown PROMPT. Print all that
 * it showed, and then a line "exit N" or "signal N", which a shell's $? could not tell apart.
 */
#include <err.h>
#include <pty.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/file.h"

int
main(int argc, char **argv)
{
	static char shown[64 * KiB];
	struct termios modes;
	size_t size = 0;
	bool typed = false;
	int terminal, status;

	if (argc < 4)
		errx(2, "usage: cell-terminal PROMPT KEYS COMMAND [ARGUMENT ...]");

	pid_t pid = forkpty(&terminal, NULL, NULL, NULL);
	if (pid < 0)
		err(2, "forkpty");
	if (pid == 0) {
		tcgetattr(STDIN_FILENO, &modes);
		modes.c_lflag = (modes.c_lflag & ~(tcflag_t)ECHO) | NOFLSH;
		modes.c_oflag &= ~(tcflag_t)ONLCR;
		tcsetattr(STDIN_FILENO, TCSANOW, &modes);
		signal(SIGINT, SIG_DFL);
		execvp(argv[3], argv + 3);
		err(2, "%s", argv[3]);
	}
	alarm(60);
	for (ssize_t n; (n = read(terminal, shown + size, sizeof(shown) - 1 - size)) > 0;) {
		size += (size_t)n;
		if (!typed && strstr(shown, argv[1]))
			typed = write_all(terminal, str(argv[2]));
	}
	if (waitpid(pid, &status, 0) < 0)
		err(2, "waitpid");
	printf("%s%s %d\n", shown, WIFEXITED(status) ? "exit" : "signal",
	    WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	return 0;
}
