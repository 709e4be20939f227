#include "common/base/dir.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/file.h"

/* How many directories remove_tree() holds open at once. */
enum {
	REMOVE_DEPTH = 32
};

int
open_resolved(int dir, const char *path, int flags, mode_t mode, uint64_t resolve)
{
	struct open_how how = {
		.flags = (unsigned)(flags | O_CLOEXEC), .mode = mode, .resolve = resolve
	};
	long fd;

	/* EAGAIN: a rename or mount somewhere on the host raced with a "..". */
	for (int tries = 0; tries < 100; tries++)
		if ((fd = syscall(SYS_openat2, dir, path, &how, sizeof(how))) >= 0 ||
		    errno != EAGAIN)
			break;
	return (int)fd;
}

int
open_beneath(int dir, const char *path, int flags, mode_t mode)
{
	return open_resolved(dir, path, flags, mode, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
}

int
open_parent(int dir, const char *path, const char **name)
{
	const char *slash = strrchr(path, '/');
	char parent[PATH_MAX] = ".";

	*name = slash ? slash + 1 : path;
	if (slash && slash - path >= PATH_MAX) {
		errno = ENAMETOOLONG;
		return -1;
	}
	if (slash)
		*(char *)mempcpy(parent, path, (size_t)(slash - path)) = '\0';
	return open_beneath(dir, parent, O_PATH | O_DIRECTORY, 0);
}

bool
dir_is_within(int inner, const struct stat *outer)
{
	AUTO_CLOSE int dir = openat(inner, ".", O_PATH | O_CLOEXEC);
	struct stat st, below = { 0 };

	for (; fstat(dir, &st) == 0 && !same_file(&st, &below); below = st) {
		if (same_file(&st, outer))
			return true;

		int parent = openat(dir, "..", O_PATH | O_CLOEXEC);
		close_fd(&dir);
		dir = parent;
	}
	return false;
}

/* What lies too deep is moved up into `top`, whose next pass finds it. */
static bool
remove_at(int dir, const char *name, int top, int depth)
{
	if (unlinkat(dir, name, 0) == 0 || errno == ENOENT)
		return true;
	if (errno != EISDIR)
		return false;
	if (fchmodat(dir, name, 0700, 0) < 0)
		return errno == ENOENT;
	if (depth == REMOVE_DEPTH)
		return renameat(dir, name, top, token_new().s) == 0;

	AUTO_CLOSEDIR DIR *d = dir_open(dir, name);
	for (bool found = true; d && found; rewinddir(d)) {
		found = false;
		for (const char *child; (child = dir_next(d)); found = true)
			if (!remove_at(dirfd(d), child, depth ? top : dirfd(d), depth + 1))
				return false;
		if (unlinkat(dir, name, AT_REMOVEDIR) == 0)
			return true;
	}
	return errno == ENOENT;
}

bool
remove_tree(int dir, const char *name)
{
	return remove_at(dir, name, -1, 0);
}
