#include "cmd/b-unpack/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "common/base/dir.h"
#include "common/base/error.h"
#include "common/base/file.h"

bool
cant_unpack(const char *path)
{
	const char *why = errno == ELOOP ? "it passes through a symbolic link"
	    : errno == ENOTDIR           ? "it is beneath something that is not a folder"
	    : errno == EEXIST            ? "it is beneath a link that leads nowhere"
	    : errno == ENAMETOOLONG      ? "its name, or its target, is too long"
	                                 : NULL;

	return why ? fail(STATUS_REFUSED, "%.200s: %s", path, why)
	           : fail_errno("can't unpack %.200s", path);
}

static bool
date(int dir, const char *name, struct timespec mtime)
{
	return utimensat(dir, name, (struct timespec[]){ mtime, mtime }, AT_SYMLINK_NOFOLLOW) == 0;
}

bool
tree_create(struct tree *t, int dir, const char *name)
{
	return (mkdirat(dir, name, 0755) == 0 && date(dir, name, (struct timespec){ 0 }) &&
	           (t->top = open_beneath(dir, name, O_PATH | O_DIRECTORY, 0)) >= 0) ||
	    fail_errno("can't make %s", name);
}

static int
open_directory(const struct tree *t, const char *path)
{
	return t->is_root ? open_resolved(t->top, path, O_PATH | O_DIRECTORY, 0, RESOLVE_IN_ROOT)
	                  : open_beneath(t->top, path, O_PATH | O_DIRECTORY, 0);
}

/* An archive need not list the directories that it fills. They count against the budgets. */
static bool
imply_directory(struct tree *t, const char *dir, const char *entry)
{
	AUTO_SPOT struct spot s = { .dir = -1 };

	if (!spot_open(t, dir, true, &s) || !budget_admit(t->budget, &t->spent, dir, 0))
		return false;
	return (mkdirat(s.dir, s.name, 0755) == 0 && date(s.dir, s.name, (struct timespec){ 0 })) ||
	    cant_unpack(entry);
}

bool
spot_open(struct tree *t, const char *path, bool make, struct spot *s)
{
	const char *slash = strrchr(path, '/');
	AUTO_BUF struct buf parent = { 0 };

	buf_put(&parent, slash ? bytes(path, (size_t)(slash - path)) : str("."));
	*s = (struct spot){ .path = path, .name = slash ? slash + 1 : path };
	s->dir = open_directory(t, buf_cstr(&parent));
	if (s->dir < 0 && errno == ENOENT && make && slash) {
		if (!imply_directory(t, parent.p, path))
			return false;
		s->dir = open_directory(t, parent.p);
	}
	return (s->dir >= 0 && fstat(s->dir, &s->dir_stat) == 0) || cant_unpack(path);
}

void
spot_close(struct spot *s)
{
	if (s->dir >= 0)
		date(s->dir, ".", s->dir_stat.st_mtim);
	close_fd(&s->dir);
}

bool
spot_date(const struct spot *s, struct timespec mtime)
{
	return date(s->dir, s->name, mtime) || cant_unpack(s->path);
}

/* After a failure to make something: was the name taken, and is it free now? */
static bool
cleared(const struct spot *s)
{
	return errno == EEXIST && remove_tree(s->dir, s->name);
}

int
spot_make_file(const struct spot *s, bool executable)
{
	int fd;

	while ((fd = open_beneath(
	            s->dir, s->name, O_WRONLY | O_CREAT | O_EXCL, executable ? 0755 : 0644)) < 0)
		if (!cleared(s) && !cant_unpack(s->path))
			break;
	return fd;
}

bool
spot_make_directory(const struct spot *s)
{
	struct stat st;

	if (fstatat(s->dir, s->name, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(st.st_mode))
		return true;
	while (mkdirat(s->dir, s->name, 0755) < 0)
		if (!cleared(s))
			return cant_unpack(s->path);
	return true;
}

bool
spot_make_symlink(const struct spot *s, const char *target)
{
	if (!target || !*target)
		return fail(STATUS_REFUSED, "%.200s: it is a link with no target", s->path);
	while (symlinkat(target, s->dir, s->name) < 0)
		if (!cleared(s))
			return cant_unpack(s->path);
	return true;
}

bool
spot_make_fifo(const struct spot *s)
{
	while (mkfifoat(s->dir, s->name, 0644) < 0)
		if (!cleared(s))
			return cant_unpack(s->path);
	return true;
}

static bool
copy_file(const struct spot *from, const struct stat *st, const struct spot *to)
{
	AUTO_CLOSE int in = open_beneath(from->dir, from->name, O_RDONLY, 0);
	AUTO_CLOSE int out = spot_make_file(to, st->st_mode & S_IXUSR);
	ssize_t n = 1;

	if (out < 0)
		return false;
	while (n > 0)
		n = sendfile(out, in, NULL, GiB);
	return n == 0 ? spot_date(to, st->st_mtim) : cant_unpack(to->path);
}

/* A workspace gets copies, as it does from a directory. A root may have hundreds of busyboxes. */
bool
spot_make_hard_link(struct tree *t, const struct spot *s, const char *target)
{
	AUTO_SPOT struct spot from = { .dir = -1 };
	struct stat st, there;

	if (!spot_open(t, target, false, &from) ||
	    fstatat(from.dir, from.name, &st, AT_SYMLINK_NOFOLLOW) < 0 || S_ISDIR(st.st_mode))
		return fail(STATUS_REFUSED,
		    "%.200s: it is a hard link to %.200s, which is no earlier file of the archive",
		    s->path, target);
	if (fstatat(s->dir, s->name, &there, AT_SYMLINK_NOFOLLOW) == 0 && same_file(&st, &there))
		return true;
	if (!budget_spend(t->budget, &t->spent.bytes, st.st_size, s->path))
		return false;
	if (S_ISREG(st.st_mode) && !t->is_root)
		return copy_file(&from, &st, s);
	while (linkat(from.dir, from.name, s->dir, s->name, 0) < 0)
		if (!cleared(s))
			return cant_unpack(s->path);
	return true;
}
