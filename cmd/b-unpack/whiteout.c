/*
 * An image's layer removes NAME with an entry .wh.NAME, and all that a directory holds with
 * .wh..wh..opq. Wherever in the layer they come, they hide only what lower layers made.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/b-unpack/tree.h"
#include "common/base/dir.h"
#include "common/base/error.h"
#include "common/base/file.h"

/* Not a path, since links give an entry many; nor an inode, since hard links share one. */
struct name {
	ino_t dir;
	const char *text;
};

static int
name_order(const void *left, const void *right)
{
	const struct name *a = left, *b = right;

	return a->dir == b->dir ? strcmp(a->text, b->text) : a->dir < b->dir ? -1 : 1;
}

void
layer_begin(struct tree *t)
{
	tdestroy(t->fresh, free);
	t->fresh = NULL;
	t->layer++;
}

static bool
is_fresh(const struct tree *t, ino_t dir, const char *text)
{
	return tfind(&(struct name){ dir, text }, &t->fresh, name_order);
}

void
layer_note(struct tree *t, const struct spot *s)
{
	if (t->layer < 2 || is_fresh(t, s->dir_stat.st_ino, s->name))
		return;

	size_t size = strlen(s->name) + 1;
	struct name *name = must_realloc(NULL, 1, sizeof(*name) + size);
	*name = (struct name){ s->dir_stat.st_ino, memcpy(name + 1, s->name, size) };
	if (!tsearch(name, &t->fresh, name_order))
		abort();
}

bool
is_whiteout(const struct tree *t, const char *path)
{
	return t->layer && (!strncmp(path, ".wh.", 4) || strstr(path, "/.wh."));
}

static bool hide_within(const struct tree *, int parent, const char *dir, const char *only);

/* A lower directory stays if this layer has put something in it. */
static bool
hide(const struct tree *t, int dir, ino_t ino, const char *name)
{
	struct stat st;

	if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT;
	if (S_ISDIR(st.st_mode) && !hide_within(t, dir, name, NULL))
		return false;
	return is_fresh(t, ino, name) ||
	    unlinkat(dir, name, S_ISDIR(st.st_mode) ? AT_REMOVEDIR : 0) == 0 || errno == ENOTEMPTY;
}

static bool
hide_within(const struct tree *t, int parent, const char *dir, const char *only)
{
	AUTO_CLOSE int fd = open_beneath(parent, dir, O_PATH | O_DIRECTORY, 0);
	AUTO_CLOSEDIR DIR *d = fd < 0 ? NULL : dir_open(fd, ".");
	struct stat st;

	if (!d || fstat(fd, &st) < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP;
	if (only && !hide(t, fd, st.st_ino, only))
		return false;
	for (const char *name; !only && (name = dir_next(d));)
		if (!hide(t, fd, st.st_ino, name))
			return false;
	return (only || errno == 0) &&
	    futimens(dirfd(d), (struct timespec[]){ st.st_mtim, st.st_mtim }) == 0;
}

/*
 * Open a whiteout's directory, through the links of lower layers. Not through one of this layer:
 * a directory that has become a link has lost its entries already.
 */
static int
open_directory(const struct tree *t, const char *path)
{
	AUTO_CLOSE int dir = dup(t->top);
	AUTO_BUF struct buf so_far = { 0 };
	struct stat above, st;

	for (struct str rest = str(path), part; dir >= 0 && str_cut(&rest, '/', &part);
	     buf_putc(&so_far, '/')) {
		buf_put(&so_far, part);

		const char *name = buf_cstr(&so_far) + so_far.n - part.n;
		bool new_link = fstat(dir, &above) == 0 && is_fresh(t, above.st_ino, name) &&
		    fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(st.st_mode);
		close_fd(&dir);
		errno = ELOOP;
		dir = new_link
		    ? -1
		    : open_resolved(t->top, so_far.p, O_PATH | O_DIRECTORY, 0, RESOLVE_IN_ROOT);
	}
	return take_fd(&dir);
}

bool
whiteout_apply(struct tree *t, const char *path)
{
	const char *slash = strrchr(path, '/');
	struct str name = str(slash ? slash + 1 : path);

	/* What lies beneath such a name is the bookkeeping of aufs. */
	if (!str_skip(&name, ".wh."))
		return true;
	if (name.n == 0 || streq(name.p, ".") || streq(name.p, ".."))
		return fail(STATUS_REFUSED, "%.200s: it is a whiteout that names no entry", path);
	if (t->layer == 1)
		return true;

	AUTO_CLOSE int dir = open_directory(t, path);
	if (dir < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP || cant_unpack(path);
	return hide_within(t, dir, ".", streq(name.p, ".wh..opq") ? NULL : name.p) ||
	    cant_unpack(path);
}
