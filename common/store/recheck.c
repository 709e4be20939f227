/* Comparing a snapshot's layers, as overlayfs would show them, with its manifest. */
#include <fcntl.h>

#include "common/base/dir.h"
#include "common/base/parallel.h"
#include "common/store/snapshot.h"
#include "common/store/walk.h"

enum {
	FILES_PER_THREAD = 16
};

struct checker {
	struct snapshot_reader reader;
	struct manifest wanted, layers[2];
};

static bool
list_layer(int layer, struct manifest *m)
{
	struct walk how = { .budget = default_budget, .is_layer = true };

	how.budget.files = how.budget.bytes = how.budget.file_size = JSON_INT_MAX;
	how.budget.depth = PATH_MAX;
	if (layer >= 0 && !tree_walk(layer, &how, m))
		return false;
	manifest_sort(m);
	return true;
}

static bool
is_shown(void *checker, size_t i)
{
	const struct checker *c = checker;
	const struct entry *wanted = &c->wanted.entries[i];
	const struct entry *above = manifest_find(&c->layers[0], str(wanted->path));
	const struct entry *e = above ? above : manifest_find(&c->layers[1], str(wanted->path));

	if (!e || e->type != wanted->type || e->opaque || !same_time(e->mtime, wanted->mtime))
		return false;

	struct entry found = *e;
	return !entry_has_content(e) ||
	    (entry_hash(c->reader.layers[!above], &found) && entry_same_content(&found, wanted));
}

static bool
is_whiteout(int layer, const char *path)
{
	struct stat st;

	return fstatat(layer, path, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISCHR(st.st_mode) &&
	    st.st_rdev == 0;
}

/* An entry of the base is hidden by one above it, or along with its directory. */
static bool
is_hidden(const struct checker *c, const char *path)
{
	const struct entry *parent = manifest_parent(&c->wanted, path);

	return manifest_find(&c->layers[0], str(path)) ||
	    (parent ? parent->type != ENTRY_DIRECTORY : strchr(path, '/') != NULL);
}

static bool
shows_no_more(const struct checker *c)
{
	for (size_t layer = 0; layer < LEN(c->layers); layer++) {
		for (size_t i = 0; i < c->layers[layer].n; i++) {
			const char *path = c->layers[layer].entries[i].path;

			if (!manifest_find(&c->wanted, str(path)) &&
			    !(layer ? is_hidden(c, path) : is_whiteout(c->reader.layers[0], path)))
				return false;
		}
	}
	return true;
}

bool
snapshot_recheck(const struct snapshots *s, const struct summary *sum, const struct snapshot *snap)
{
	struct checker c = { .wanted.n = 0 };
	bool ok = snapshot_open(s, snap, &c.reader) && manifest_load(s->store, sum, &c.wanted) &&
	    list_layer(c.reader.layers[0], &c.layers[0]) &&
	    list_layer(c.reader.layers[1], &c.layers[1]) &&
	    same_time(c.layers[0].mtime, c.wanted.mtime) && shows_no_more(&c) &&
	    parallel_for(c.wanted.n, FILES_PER_THREAD, is_shown, &c);

	snapshot_close(&c.reader);
	manifest_free(&c.wanted);
	manifest_free(&c.layers[0]);
	manifest_free(&c.layers[1]);
	return ok;
}
