/* Two questions about a call's changes: are they worth keeping, and can a call start from them? */
#include <sys/stat.h>

#include "cmd/b-mcp/serve.h"
#include "common/base/path.h"
#include "common/store/budget.h"
#include "common/store/snapshot.h"
#include "common/store/walk.h"

enum {
	LISTING_LINE_LEAST = 2 + 65 + 2 + 2, /* a type, a digest, a size and a path */
	INDEX_MOST = 256 * MiB
};

static bool
load(const struct store *store, const struct json *section, struct manifest *m)
{
	struct summary sum;

	return summary_read(section, &sum) && manifest_load(store, &sum, m);
}

static bool
is_refreshed(const struct store *store, const struct snapshot_reader *reader, const struct entry *e)
{
	AUTO_BUF struct buf then = { 0 }, now = { 0 };
	struct stat st;
	AUTO_CLOSE int fd = entry_open(snapshot_layer_of(reader, e->path), e->path, &st);

	return fd >= 0 && e->size <= INDEX_MOST && read_rest(fd, INDEX_MOST, &then) &&
	    blob_read(store, e->sha256, &now) &&
	    indexes_stage_the_same(buf_str(&then), buf_str(&now));
}

/* A folder counts, since git's lock file changes its time. */
static bool
is_index_or_its_folder(const struct entry *e)
{
	return path_has_part(e->path, ".git") &&
	    (e->type == ENTRY_DIRECTORY ||
	        (entry_is_file(e) && streq(strrchr(e->path, '/'), "/index")));
}

bool
changes_load(const struct store *store, const struct json *record, struct manifest *changes)
{
	return load(store, json_at(record, "run.outputs"), changes);
}

bool
changes_only_refresh(
    const struct store *store, const struct json *record, const struct manifest *changes)
{
	AUTO_MANIFEST struct manifest inputs = { 0 };
	AUTO_READER struct snapshot_reader reader = { { -1, -1 } };
	struct snapshots snapshots;
	struct snapshot snapshot;
	struct summary sum;

	if (json_to_int(json_at(record, "run.outputs.undeclared"), 0) > 0)
		return false;
	for (size_t i = 0; i < changes->n; i++)
		if (!is_index_or_its_folder(&changes->entries[i]))
			return false;
	if (!summary_read(json_get(record, "inputs"), &sum) ||
	    !manifest_load(store, &sum, &inputs) || !snapshots_open(&snapshots, store) ||
	    !snapshot_find(&snapshots, &sum, &snapshot) ||
	    !snapshot_open(&snapshots, &snapshot, &reader))
		return false;
	for (const struct entry *e = changes->entries; e != changes->entries + changes->n; e++) {
		const struct entry *old = manifest_find(&inputs, str(e->path));

		if (!old || old->type != e->type ||
		    (entry_is_file(e) && !is_refreshed(store, &reader, e)))
			return false;
	}
	return true;
}

/*
 * The inputs met the budget, unless a sealed history was added afterwards. So it is enough that
 * the changes fit on top of them, and the length of their listing bounds their number.
 */
static bool
surely_fit(const struct store *store, const struct json *record, const struct manifest *changes,
    const struct budget *budget)
{
	struct summary sum;
	struct stat st;
	AUTO_CLOSE int listing =
	    summary_read(json_get(record, "inputs"), &sum) ? blob_open(store, sum.root) : -1;

	if (git_sealed_to(record) || listing < 0 || fstat(listing, &st) < 0)
		return false;

	struct spending spent = { st.st_size / LISTING_LINE_LEAST, sum.bytes };
	for (size_t i = 0; i < changes->n; i++)
		if (!budget_admit(
		        budget, &spent, changes->entries[i].path, changes->entries[i].size))
			return false;
	return true;
}

bool
changes_fit(const struct store *store, const struct json *record, const struct manifest *changes)
{
	AUTO_MANIFEST struct manifest inputs = { 0 }, tree = { 0 };
	struct budget budget;

	budget_read(json_at(record, "decision.grant.admit"), &budget);
	if (surely_fit(store, record, changes, &budget))
		return true;
	if (!load(store, json_get(record, "inputs"), &inputs))
		return false;
	manifest_apply(&inputs, changes, &tree);
	return manifest_within(&tree, &budget) ||
	    fail_wrap(STATUS_REFUSED, "no call could start from that tree");
}
