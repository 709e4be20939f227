/* From a layer that a hostile workload has filled, to a plain list of what changed. */
#include "common/base/dir.h"
#include "common/base/parallel.h"
#include "common/runner/runner.h"
#include "common/store/walk.h"

enum {
	FILES_PER_THREAD = 4
};

struct hashing {
	int upper;
	struct manifest *layer;
};

static bool
hash_one(void *context, size_t i)
{
	const struct hashing *h = context;

	return !entry_has_content(&h->layer->entries[i]) ||
	    entry_hash(h->upper, &h->layer->entries[i]);
}

/* Leave `inherited` set on just the inputs that nothing in the layer covers up. */
static void
mark_visible(struct manifest *inputs, const struct manifest *layer, bool is_copy)
{
	for (size_t i = 0; i < inputs->n; i++)
		inputs->entries[i].inherited = !is_copy;
	for (const struct entry *e = layer->entries; !is_copy && e != layer->entries + layer->n;
	     e++) {
		struct entry *old = manifest_find(inputs, str(e->path));
		size_t end;

		if (!old || !old->inherited)
			continue;
		old->inherited = false;
		if (e->type != ENTRY_DIRECTORY || e->opaque)
			for (size_t i = manifest_beneath(inputs, e->path, &end); i < end; i++)
				inputs->entries[i].inherited = false;
	}
}

/* A file that was only touched has changed too, as far as make is concerned. */
static bool
is_change(const struct entry *now, const struct entry *old)
{
	return !old || !entry_same_content(now, old) ||
	    (entry_is_file(now) && !same_time(now->mtime, old->mtime));
}

bool
changes_find(int upper, bool is_copy, struct manifest *inputs, struct manifest *changes)
{
	struct walk how = { .budget = default_budget, .is_layer = true };
	AUTO_MANIFEST struct manifest layer = { 0 };

	if (!tree_walk(upper, &how, &layer) ||
	    !parallel_for(layer.n, FILES_PER_THREAD, hash_one, &(struct hashing){ upper, &layer }))
		return false;
	manifest_sort(&layer);
	mark_visible(inputs, &layer, is_copy);
	for (const struct entry *e = layer.entries; e != layer.entries + layer.n; e++) {
		if (e->type == ENTRY_OMITTED)
			return fail(STATUS_ERROR, "can't read %s", e->path);
		if (e->type != ENTRY_DELETED && is_change(e, manifest_find(inputs, str(e->path))))
			manifest_add(changes, e);
	}
	for (const struct entry *old = inputs->entries; old != inputs->entries + inputs->n; old++) {
		const struct entry *now =
		    old->inherited ? old : manifest_find(&layer, str(old->path));

		if (!now || now->type == ENTRY_DELETED)
			manifest_add(
			    changes, &(struct entry){ .path = old->path, .type = ENTRY_DELETED });
	}
	manifest_sort(changes);
	if (changes->n)
		changes->mtime = layer.mtime;
	return true;
}
