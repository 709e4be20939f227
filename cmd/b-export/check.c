/*
 * Looking before writing, so that an export that can't be done whole is not begun. Afterwards
 * each wanted entry's `seen` is what stands at its path now, and `inherited` says that this has
 * the right content already.
 */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cmd/b-export/export.h"
#include "common/base/dir.h"
#include "common/store/walk.h"

#define ELSEWHERE "move it away, or export into an empty directory with b-export -C"

/* Will a directory of the export's own stand where this path is blocked now? */
static bool
will_be_cleared(const struct transfer *t, const char *path)
{
	for (const struct entry *dir; (dir = manifest_parent(&t->wanted, path)); path = dir->path)
		if (!dir->inherited && dir->seen.ino != 0)
			return true;
	return false;
}

/* What is at the path: ENTRY_DELETED if nothing is. */
static bool
look(const struct transfer *t, const struct entry *e, struct entry *now)
{
	const char *name;
	AUTO_CLOSE int parent = open_parent(t->top, e->path, &name);
	struct stat st;

	*now = (struct entry){ .path = e->path, .type = ENTRY_DELETED };
	if (parent >= 0 && fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) == 0) {
		entry_from_stat(now, &st);
		return !entry_has_content(now) || entry_hash(t->top, now);
	}
	if (errno != ELOOP && errno != ENOTDIR)
		return errno == ENOENT || fail_errno("%s", e->path);
	return e->type == ENTRY_DELETED || will_be_cleared(t, e->path) ||
	    fail(STATUS_REFUSED,
	        "%s: a symbolic link or a file stands in place of its folder; " ELSEWHERE, e->path);
}

/* A directory gives way to a file only if the export deletes all that is in it. */
static bool
will_be_emptied(const struct transfer *t, const char *path)
{
	AUTO_CLOSE int dir = open_beneath(t->top, path, O_RDONLY | O_DIRECTORY, 0);
	AUTO_MANIFEST struct manifest inside = { 0 };

	if (!tree_walk(dir, &(struct walk){ .budget = default_budget }, &inside))
		return false;
	for (size_t i = 0; i < inside.n; i++)
		if (!manifest_find(&t->wanted,
		        str(arena_printf(t->arena, "%s/%s", path, inside.entries[i].path))))
			return fail(STATUS_REFUSED,
			    "%s is a folder that holds %s, and the run left a file "
			    "there; " ELSEWHERE,
			    path, inside.entries[i].path);
	return true;
}

/* Ask the nearest directory above the path that exists. */
static bool
may_write(const struct transfer *t, const char *path)
{
	AUTO_BUF struct buf above = { 0 };

	buf_puts(&above, path);
	for (const char *name;; above.n = (size_t)(name - above.p) - 1) {
		AUTO_CLOSE int parent = open_parent(t->top, buf_cstr(&above), &name);

		if (parent >= 0 || name == above.p)
			return (parent >= 0 && faccessat(parent, ".", W_OK, AT_EACCESS) == 0) ||
			    fail_errno("can't write %s", path);
	}
}

/* Is it what was admitted, or what an export of an earlier step would have put there? */
static bool
is_known(const struct transfer *t, const struct entry *now)
{
	const struct entry *e = manifest_find(&t->inputs, str(now->path));

	if (e && entry_same_content(now, e))
		return true;
	for (e = manifest_find(&t->between, str(now->path));
	     e && e != t->between.entries + t->between.n && streq(e->path, now->path); e++)
		if (entry_same_content(now, e))
			return true;
	return false;
}

static bool
check(struct transfer *t, struct entry *e)
{
	struct entry now;

	if (!look(t, e, &now))
		return false;
	e->seen = now.seen;
	if ((e->inherited = entry_same_content(&now, e)))
		return true;
	if (now.type != ENTRY_DELETED && !is_known(t, &now))
		return fail(STATUS_REFUSED,
		    "%s has changed since the run took its inputs, and is not "
		    "overwritten; " ELSEWHERE,
		    e->path);
	if (!may_write(t, e->path))
		return false;
	if (!entry_has_content(e))
		return true;
	return (now.type != ENTRY_DIRECTORY || will_be_emptied(t, e->path)) &&
	    (blob_copy(t->store, e->sha256, -1) || fail_wrap(error_status(), "%s", e->path));
}

bool
transfer_check(struct transfer *t)
{
	for (size_t i = 0; i < t->wanted.n; i++)
		if (!check(t, &t->wanted.entries[i]))
			return false;
	return true;
}
