/*
 * usage: churn TARGET NAME ...
 *
 * Until input ends, or for a minute at most, keep changing each name: rewrite it in place, and
 * make it in turn a file, a directory with a file in it, and a symbolic link to TARGET or to the
 * file in TARGET.
 */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/dir.h"
#include "common/base/file.h"

static void
scribble(const char *path, unsigned turn)
{
	static char block[64 * KiB];
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW, 0644);

	for (unsigned pass = 0; pass < 4; pass++) {
		memset(block, 'a' + (int)((turn + pass) % 26), sizeof(block));
		pwrite_all(fd, bytes(block, sizeof(block) - turn % 1000), 0);
	}
}

static bool
change(const char *name, const char *target, unsigned turn)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/file", turn % 4 == 1 ? target : name);
	if (!remove_tree(AT_FDCWD, name))
		return false;
	if (turn % 2)
		return symlink(turn % 4 == 1 ? path : target, name) == 0;
	if (turn % 4 == 2 && mkdir(name, 0755) < 0)
		return false;
	scribble(turn % 4 == 2 ? path : name, turn);
	return true;
}

int
main(int argc, char **argv)
{
	alarm(60);
	for (unsigned turn = 0; poll(&(struct pollfd){ 0, POLLIN, 0 }, 1, 1) == 0; turn++) {
		for (int i = 2; i < argc; i++) {
			if (!change(argv[i], argv[1], turn + (unsigned)i)) {
				perror(argv[i]);
				return 1;
			}
		}
	}
	return 0;
}
