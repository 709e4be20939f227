/*
 * The tree that an earlier run left, as inputs. It shares that run's base layer; its own layer
 * holds that run's changes, and whatever lay over the base already.
 */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "cmd/b-admit/admit.h"
#include "cmd/b-admit/progress.h"
#include "common/base/path.h"

struct step {
	const struct admit *admit;
	struct budget budget;
	struct snapshot snapshot; /* of the earlier inputs */
	struct snapshot_reader reader;
	struct manifest changes, tree;
};

static bool
gone(void)
{
	return error_status() == STATUS_ERROR
	    ? fail(STATUS_ERROR,
	          "the store no longer holds its tree; run that step again, and keep it with "
	          "b-admit pin")
	    : false;
}

static bool
put_change(const struct store *store, struct entry *e, int layer)
{
	AUTO_BUF struct buf target = { 0 };
	struct digest wanted = e->sha256;

	if (e->type == ENTRY_LINK)
		return (blob_read(store, wanted, &target) || gone()) &&
		    layer_put_link(layer, e, buf_cstr(&target));

	AUTO_CLOSE int fd = blob_open(store, wanted);
	return (fd >= 0 || gone()) && layer_put_file(layer, e, fd) &&
	    (digest_eq(wanted, e->sha256) ||
	        fail(STATUS_FORGED, "the stored copy of %s does not match its digest", e->path));
}

static bool
fill(void *step, struct entry *e, int layer)
{
	struct step *s = step;

	progress_add(1, e->size);
	return budget_in_time(&s->budget, e->path) &&
	    (manifest_find(&s->changes, str(e->path)) ? put_change(&s->admit->store, e, layer)
	                                              : snapshot_fill(&s->reader, e, layer));
}

static bool
list_layer(int layer, struct manifest *m)
{
	struct walk how = { 0 };

	budget_lift(&how.budget);
	if (!tree_walk(layer, &how, m))
		return false;
	manifest_sort(m);
	return true;
}

static bool
build(struct step *s, const struct scratch *scratch, const struct summary *sum)
{
	const struct snapshots *snapshots = &s->admit->snapshots;
	AUTO_MANIFEST struct manifest base = { 0 }, over = { 0 };
	size_t bottom = s->snapshot.n - 1;

	if (!list_layer(s->reader.layers[bottom], &base) ||
	    (bottom > 0 && !list_layer(s->reader.layers[0], &over)))
		return false;
	for (struct entry *e = s->tree.entries; e != s->tree.entries + s->tree.n; e++)
		e->inherited = !manifest_find(&s->changes, str(e->path)) &&
		    !manifest_find(&over, str(e->path));
	progress_phase("copying", 0);

	AUTO_CLOSE int layer = layer_new(scratch->fd, "layer");
	return layer >= 0 && layer_write(layer, &s->tree, &base, fill, s) &&
	    (renameat(scratch->fd, "layer", snapshots->layers, scratch->name.s) == 0 ||
	        fail_errno("can't move the snapshot into the store")) &&
	    snapshot_publish(snapshots, sum,
	        &(struct snapshot){ { scratch->name, s->snapshot.layers[bottom] }, 2 });
}

static bool
make_snapshot(struct step *s, const struct summary *earlier, const struct summary *sum)
{
	const struct admit *a = s->admit;
	struct scratch scratch;

	if (snapshot_find(&a->snapshots, sum, &s->snapshot))
		return true;
	if (!snapshot_find(&a->snapshots, earlier, &s->snapshot))
		return gone();
	if (!snapshot_open(&a->snapshots, &s->snapshot, &s->reader))
		return false;

	bool ok = scratch_new(a->store.tmp, &scratch) && build(s, &scratch, sum);
	scratch_drop(a->store.tmp, &scratch);
	return ok;
}

static bool
load_tree(struct step *s, const struct summary *earlier, const struct json *outputs)
{
	AUTO_MANIFEST struct manifest inputs = { 0 };
	const struct store *store = &s->admit->store;
	struct summary sum;

	if (!outputs)
		return manifest_load(store, earlier, &s->tree) || gone();
	if (!summary_read(outputs, &sum) || !manifest_load(store, &sum, &s->changes) ||
	    !manifest_load(store, earlier, &inputs))
		return gone();
	manifest_apply(&inputs, &s->changes, &s->tree);
	return true;
}

/* The tree is taken whole. An exclude that is new to the chain must not seem to have worked. */
static bool
excludes_hold(const struct step *s, struct arena *arena, const struct json *earlier)
{
	for (const char *const *glob = s->budget.exclude; glob && *glob; glob++) {
		bool known = false;

		for (size_t i = 0; i < json_count(earlier); i++)
			known |= streq(json_to_name(arena, json_item(earlier, i)), *glob);
		for (size_t i = 0; !known && i < s->tree.n; i++)
			if (glob_covers(*glob, s->tree.entries[i].path))
				return fail(STATUS_REFUSED,
				    "its tree is taken whole, and holds %s; exclude that from the "
				    "first step",
				    s->tree.entries[i].path);
	}
	return true;
}

struct json *
admit_from(const struct admit *a, const struct record *r)
{
	const struct json *from = json_at(r->json, "context.from");
	struct json *inputs = json_new(r->arena, JSON_OBJECT),
	            *excluded = json_get(from, "excluded");
	struct step s = { .admit = a, .reader = { { -1, -1 } } };
	struct summary earlier, sum;

	budget_read(json_at(r->json, "decision.grant.admit"), &s.budget);

	bool ok = summary_read(json_get(from, "inputs"), &earlier) &&
	    load_tree(&s, &earlier, json_get(from, "outputs")) &&
	    manifest_within(&s.tree, &s.budget) && excludes_hold(&s, r->arena, excluded) &&
	    manifest_store(&a->store, &s.tree, &sum) &&
	    (streq(digest_hex(sum.root).s, json_text_at(from, "tree")) ||
	        fail(STATUS_FORGED, "its inputs and changes do not make the tree that it names")) &&
	    make_snapshot(&s, &earlier, &sum) && inputs_describe(a, &sum, &s.tree, inputs);
	snapshot_close(&s.reader);
	manifest_free(&s.changes);
	manifest_free(&s.tree);
	if (excluded)
		json_set(inputs, "excluded", excluded);
	if (!ok && error_status() != STATUS_FAILED)
		error_wrap(error_status(), "can't start from receipt %.16s",
		    json_text_at(from, "receipt"));
	return ok ? inputs : NULL;
}
