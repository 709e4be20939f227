/* run.outputs: every change, and the part of the resulting tree that was declared with --out. */
#include <fcntl.h>
#include <unistd.h>

#include "common/authority/fixed.h"
#include "common/base/dir.h"
#include "common/base/path.h"
#include "common/runner/runner.h"
#include "common/store/walk.h"

/* The record lists only so much; the digest of the declared manifest covers the rest. */
enum {
	LISTED_FILES_MAX = 1000,
	LISTED_BYTES_MAX = 128 * KiB
};

struct collector {
	const struct runner *runner;
	const struct workspace *workspace;
	struct unsynced *unsynced;
	const char *only; /* a fixed tool's file, whose name is no glob */
	struct manifest inputs, changes, result, declared;
};

static bool
store_link(const struct store *store, int layer, const struct entry *e)
{
	char target[PATH_MAX];
	struct digest d;

	return (entry_read_link(layer, e->path, target) || fail_errno("%s", e->path)) &&
	    blob_put(store, str(target), &d);
}

/* A declared output may be an input that needed no rebuilding. The snapshot keeps its own copy. */
static bool
store_from_snapshot(const struct collector *c, const struct entry *e)
{
	int layer = snapshot_layer_of(&c->workspace->reader, e->path),
	    scratch = c->workspace->scratch;
	struct entry copy = *e;

	if (e->type == ENTRY_LINK)
		return store_link(&c->runner->store, layer, e);

	struct token name = token_new();
	struct stat st;
	AUTO_CLOSE int in = entry_open(layer, e->path, &st);
	copy.path = name.s;
	return (in >= 0 || fail_errno("%s", e->path)) && layer_put_file(scratch, &copy, in) &&
	    blob_adopt(&c->runner->store, scratch, name.s, copy.sha256, copy.size);
}

static bool
store_contents(const struct collector *c)
{
	const struct store *store = &c->runner->store;
	int upper = c->workspace->upper;

	for (const struct entry *e = c->changes.entries; e != c->changes.entries + c->changes.n;
	     e++) {
		if (!entry_has_content(e))
			continue;
		if (!(e->type == ENTRY_LINK
		            ? store_link(store, upper, e)
		            : blob_adopt(store, upper, e->path, e->sha256, e->size)))
			return false;
		unsynced_add(c->unsynced, e->sha256);
	}
	for (const struct entry *e = c->declared.entries; e != c->declared.entries + c->declared.n;
	     e++) {
		if (!entry_has_content(e) || blob_has(store, e->sha256, e->size))
			continue;
		if (!store_from_snapshot(c, e))
			return false;
		unsynced_add(c->unsynced, e->sha256);
	}
	return true;
}

static bool
store_manifest(const struct collector *c, const struct manifest *m, struct json *section)
{
	struct summary sum;

	if (!manifest_store(&c->runner->store, m, &sum))
		return false;
	if (m->n) {
		unsynced_add(c->unsynced, sum.root);
		unsynced_add(c->unsynced, sum.times);
	}
	summary_write(section, &sum);
	return true;
}

/* Fill c->declared, and return the globs that match nothing. */
static struct json *
declare(struct collector *c, struct arena *arena, const struct json *globs)
{
	struct json *missing = json_new(arena, JSON_ARRAY);
	bool *wanted = arena_alloc(arena, c->result.n, sizeof(*wanted));

	for (size_t g = 0; g < json_count(globs); g++) {
		const char *glob = json_to_name(arena, json_item(globs, g));
		bool found = false;

		for (size_t i = 0; i < c->result.n; i++)
			if (c->only ? streq(c->only, c->result.entries[i].path)
			            : glob_covers(glob, c->result.entries[i].path))
				found = wanted[i] = true;
		if (!found)
			json_push(missing, json_item(globs, g));
	}
	for (size_t i = 0; i < c->result.n; i++)
		if (wanted[i])
			manifest_add(&c->declared, &c->result.entries[i]);
	return missing;
}

/* Files that were named themselves come before those that are only in a named folder. */
static void
list_declared(const struct manifest *declared, struct json *list)
{
	size_t size = 0;

	for (int in_folder = 0; in_folder <= 1; in_folder++) {
		for (const struct entry *e = declared->entries;
		     e != declared->entries + declared->n; e++) {
			if (!entry_is_file(e) ||
			    (manifest_parent(declared, e->path) != NULL) != in_folder)
				continue;
			if (list->n == LISTED_FILES_MAX ||
			    (size += strlen(e->path)) > LISTED_BYTES_MAX)
				return;

			struct json *item = json_push(list, json_new(list->arena, JSON_OBJECT));
			json_set_text(item, "path", e->path);
			json_set_digest(item, "sha256", e->sha256);
			json_set_int(item, "bytes", e->size);
		}
	}
}

/* What b-run tells the user was left behind. Git's own bookkeeping is not worth the mention. */
static int64_t
count_undeclared(const struct collector *c)
{
	int64_t count = 0;

	for (const struct entry *e = c->changes.entries; e != c->changes.entries + c->changes.n;
	     e++) {
		const struct entry *old =
		    e->type == ENTRY_DELETED ? manifest_find(&c->inputs, str(e->path)) : e;

		count += old->type != ENTRY_DIRECTORY && !path_has_part(e->path, ".git") &&
		    !manifest_find(&c->declared, str(e->path));
	}
	return count;
}

static bool
is_untouched(const struct workspace *w)
{
	AUTO_CLOSEDIR DIR *d = !w->is_copy ? dir_open(w->upper, ".") : NULL;

	return d && !dir_next(d);
}

static bool
collect(struct collector *c, const struct json *globs, struct json *outputs)
{
	const struct workspace *w = c->workspace;

	fchmod(w->upper, 0700);
	if ((json_count(globs) || !is_untouched(w)) &&
	    (!manifest_load(&c->runner->store, &w->inputs, &c->inputs) ||
	        !changes_find(w->upper, w->is_copy, &c->inputs, &c->changes)))
		return false;
	manifest_apply(&c->inputs, &c->changes, &c->result);

	struct json *missing = declare(c, outputs->arena, globs);
	/* The listing first: on a full disk, contents that nothing names would only keep it full.
	 */
	if (!store_manifest(c, &c->changes, outputs) || !store_contents(c))
		return false;
	json_set_digest(
	    outputs, "tree", c->changes.n ? manifest_digest(&c->result, NULL) : w->inputs.root);
	json_set_int(outputs, "undeclared", count_undeclared(c));
	if (json_count(globs) == 0)
		return true;

	struct json *declared = json_set_new(outputs, "declared", JSON_OBJECT);
	json_set(declared, "missing", missing);
	list_declared(&c->declared, json_set_new(declared, "list", JSON_ARRAY));
	return store_manifest(c, &c->declared, declared);
}

bool
outputs_collect(const struct runner *runner, const struct workspace *w, const struct json *record,
    struct unsynced *unsynced)
{
	struct json *run = json_get(record, "run");
	struct collector c = { .runner = runner, .workspace = w, .unsynced = unsynced };
	struct json *outputs = json_new(run->arena, JSON_OBJECT);

	c.only = is_fixed_tool(record) ? path_in_inputs(run->arena, record) : NULL;

	bool ok = collect(&c, json_at(record, "decision.grant.export.out"), outputs);
	/* What stands for "/" is no tree of the project's, and no later step may start from it. */
	if (outside_path(run->arena, record))
		json_remove(outputs, "tree");
	manifest_free(&c.inputs);
	manifest_free(&c.changes);
	manifest_free(&c.result);
	manifest_free(&c.declared);
	if (ok)
		json_set(run, "outputs", outputs);
	/* Going over a budget is the command's own doing. */
	return ok ||
	    fail_wrap(error_status() == STATUS_REFUSED ? STATUS_FAILED : STATUS_ERROR,
	        "the command's changes were not kept");
}
