#include "common/store/layer.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/dir.h"
#include "common/base/error.h"
#include "common/base/parallel.h"
#include "common/base/signals.h"
#include "common/store/owner.h"

enum {
	FILES_PER_THREAD = 2
};

struct writer {
	int layer;
	struct manifest *tree;
	layer_fill *fill;
	void *source;
};

static bool
cant_write(const char *path)
{
	return fail_errno("can't copy %s into the state directory", path);
}

static bool
set_mtime(int dir, const char *path, struct timespec mtime)
{
	return utimensat(dir, path, (struct timespec[]){ mtime, mtime }, AT_SYMLINK_NOFOLLOW) == 0;
}

bool
layer_put_file(int layer, struct entry *e, int in)
{
	return layer_put_watched(layer, e, in, NULL);
}

/* The tools that write layers set a umask of 022, so the modes asked for are the modes made. */
bool
layer_put_watched(int layer, struct entry *e, int in, const struct watcher *watcher)
{
	mode_t mode = e->type == ENTRY_EXECUTABLE ? 0755 : 0644;
	AUTO_CLOSE int out = open_beneath(layer, e->path, O_WRONLY | O_CREAT | O_EXCL, mode);

	return (out >= 0 && digest_copy_watched(in, out, &e->size, &e->sha256, watcher) &&
	           give_to_workload(out, "") &&
	           futimens(out, (struct timespec[]){ e->mtime, e->mtime }) == 0) ||
	    cant_write(e->path);
}

bool
layer_put_link(int layer, struct entry *e, const char *target)
{
	const char *name;
	AUTO_CLOSE int parent = open_parent(layer, e->path, &name);

	e->size = (int64_t)strlen(target);
	e->sha256 = digest_of(str(target));
	return (parent >= 0 && symlinkat(target, parent, name) == 0 &&
	           give_to_workload(parent, name) && set_mtime(parent, name, e->mtime)) ||
	    cant_write(e->path);
}

int
layer_new(int dir, const char *name)
{
	int fd = -1;

	if (mkdirat(dir, name, 0755) < 0 || !give_to_workload(dir, name) ||
	    (fd = openat(dir, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		error_set_errno("can't make a layer in the state directory");
	return fd;
}

bool
layer_date_as(int upper, int lower)
{
	struct stat top;

	return (fstat(lower, &top) == 0 && set_mtime(upper, ".", top.st_mtim)) ||
	    fail_errno("can't date the writable layer");
}

/* Is this entry of the base gone from a directory that remains? */
static bool
needs_whiteout(const struct manifest *tree, const struct entry *old)
{
	if (old->inherited)
		return false;

	const struct entry *now = manifest_find(tree, str(old->path));
	if (now && now->type != ENTRY_OMITTED)
		return false;

	const struct entry *parent = manifest_parent(tree, old->path);
	return parent ? parent->type == ENTRY_DIRECTORY : !strchr(old->path, '/');
}

static void
need_directories_above(struct manifest *tree, const char *path)
{
	for (struct entry *dir; (dir = manifest_parent(tree, path)) && dir->inherited;
	     path = dir->path)
		dir->inherited = false;
}

/* Directories come before all that is in them, and before any link that a path could cross. */
static bool
make_directories(int layer, struct manifest *tree, const struct manifest *base)
{
	for (size_t i = 0; base && i < base->n; i++)
		if (needs_whiteout(tree, &base->entries[i]))
			need_directories_above(tree, base->entries[i].path);
	for (size_t i = 0; base && i < tree->n; i++)
		if (!tree->entries[i].inherited && tree->entries[i].type != ENTRY_OMITTED)
			need_directories_above(tree, tree->entries[i].path);
	for (size_t i = 0; i < tree->n; i++) {
		const struct entry *e = &tree->entries[i];

		if (e->type == ENTRY_DIRECTORY && !e->inherited &&
		    (mkdirat(layer, e->path, 0755) < 0 || !give_to_workload(layer, e->path)))
			return cant_write(e->path);
	}
	return true;
}

static bool
fill_one(void *context, size_t i)
{
	const struct writer *w = context;
	struct entry *e = &w->tree->entries[i];

	if (e->inherited || !entry_has_content(e))
		return true;
	if (signal_caught())
		return fail(STATUS_FAILED, "cancelled: never started");
	return w->fill(w->source, e, w->layer);
}

static bool
make_whiteouts(int layer, const struct manifest *tree, const struct manifest *base)
{
	for (size_t i = 0; base && i < base->n; i++)
		if (needs_whiteout(tree, &base->entries[i]) &&
		    mknodat(layer, base->entries[i].path, S_IFCHR, 0) < 0)
			return cant_write(base->entries[i].path);
	return true;
}

static bool
date_directories(int layer, const struct manifest *tree)
{
	for (size_t i = 0; i < tree->n; i++) {
		const struct entry *e = &tree->entries[i];

		if (e->type == ENTRY_DIRECTORY && !e->inherited &&
		    !set_mtime(layer, e->path, e->mtime))
			return cant_write(e->path);
	}
	return set_mtime(layer, ".", tree->mtime) || cant_write(".");
}

bool
layer_write(
    int layer, struct manifest *tree, const struct manifest *base, layer_fill *fill, void *source)
{
	struct writer w = { layer, tree, fill, source };

	return make_directories(layer, tree, base) &&
	    parallel_for(tree->n, FILES_PER_THREAD, fill_one, &w) &&
	    make_whiteouts(layer, tree, base) && date_directories(layer, tree);
}
