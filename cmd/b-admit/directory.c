/*
 * Taking a snapshot of a directory that may be changing, and may be hostile. A tree that stat(2)
 * shows to be as it was costs only the walk. Otherwise what differs from the last full copy goes
 * into a new layer over it, until those layers have cost as much as a new full copy would.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "cmd/b-admit/archive.h"
#include "cmd/b-admit/memory.h"
#include "cmd/b-admit/progress.h"
#include "cmd/b-admit/source.h"
#include "common/base/clock.h"
#include "common/base/dir.h"
#include "common/base/signals.h"

/* Making a file costs about as much as copying this many bytes. */
enum {
	COST_OF_ENTRY = 16 * KiB
};

struct copier {
	struct source *source;
	atomic_bool unsettled;  /* some file could change again without stat(2) showing it */
	_Atomic int64_t copied; /* counted anew, since a file may have grown after the walk */
};

static void
distrust(struct copier *s, struct entry *e)
{
	e->seen = (struct identity){ 0 };
	s->unsettled = true;
}

/* It is closed to us, or is no longer what the walk found. */
static bool
omit(struct copier *s, struct entry *e)
{
	if (errno != EACCES && errno != ENOENT && errno != ELOOP && errno != ENOTDIR &&
	    errno != EINVAL && errno != ENXIO)
		return fail_errno("%s", e->path);
	if (errno != EACCES || changed_just_now(e->seen.ctime))
		distrust(s, e);
	e->type = ENTRY_OMITTED;
	return true;
}

static bool
go_on(void *copier, int64_t size)
{
	const struct copier *s = copier;

	progress_add(0, size);
	return !signal_caught() && budget_in_time(&s->source->how.budget, "");
}

static bool
copy_file(struct copier *s, struct entry *e, int fd, int layer)
{
	const struct budget *budget = &s->source->how.budget;

	if (!budget_spend(budget, &s->copied, e->size, e->path))
		return false;
	if (layer_put_watched(layer, e, fd, &(struct watcher){ go_on, s }))
		return true;
	if (errno == ECANCELED && budget_in_time(budget, e->path))
		error_set(STATUS_FAILED, "cancelled: never started");
	return false;
}

static bool
fill(void *copier, struct entry *e, int layer)
{
	struct copier *s = copier;
	const struct walk *how = &s->source->how;
	char target[PATH_MAX];
	struct stat st;
	int64_t size;

	progress_add(1, 0);
	if (!budget_in_time(&how->budget, e->path))
		return false;
	if (e->type == ENTRY_LINK) {
		if (changed_just_now(e->seen.ctime))
			distrust(s, e);
		return source_read_link(s->source, e, target) ? layer_put_link(layer, e, target)
		                                              : omit(s, e);
	}

	AUTO_CLOSE int fd = source_open(s->source, e, &st, &size);
	if (fd < 0)
		return omit(s, e);
	/* The walk let this name in; a file that was renamed onto it since may be private. */
	for (size_t i = 0; i < how->omit_count; i++) {
		errno = ENOENT;
		if (same_file(&st, &how->omit[i]))
			return omit(s, e);
	}

	bool as_walked = same_time(st.st_ctim, e->seen.ctime) && st.st_ino == e->seen.ino;
	entry_from_stat(e, &st);
	e->size = size;
	if (!as_walked || !file_settled(fd, &st))
		distrust(s, e);
	return copy_file(s, e, fd, layer);
}

static bool
unchanged(const struct entry *now, const struct entry *then)
{
	if (now->type != then->type || !same_time(now->mtime, then->mtime))
		return false;
	return now->type == ENTRY_DIRECTORY ||
	    (now->size == then->size && now->seen.dev == then->seen.dev &&
	        now->seen.ino == then->seen.ino && same_time(now->seen.ctime, then->seen.ctime));
}

/* Mark what the base holds already, unless a new full copy is now the better buy. */
static bool
inherit(struct manifest *tree, struct manifest *base, struct memory *memory)
{
	int64_t full = 0, partial = 0;
	size_t b = 0, matched = 0;

	for (struct entry *e = tree->entries; e != tree->entries + tree->n; e++) {
		int order = -1;

		while (b < base->n && (order = strcmp(base->entries[b].path, e->path)) < 0)
			b++;
		matched += order == 0;
		if (order == 0 && unchanged(e, &base->entries[b])) {
			e->inherited = base->entries[b].inherited = true;
			e->sha256 = base->entries[b].sha256;
		}
		full += COST_OF_ENTRY + e->size;
		partial += e->inherited ? 0 : COST_OF_ENTRY + e->size;
	}
	memory->spent += partial + COST_OF_ENTRY * (int64_t)(base->n - matched);
	if (memory->spent < full)
		return true;
	for (size_t i = 0; i < tree->n; i++)
		tree->entries[i].inherited = false;
	return false;
}

static int64_t
bytes_to_copy(const struct manifest *tree)
{
	int64_t total = 0;

	for (size_t i = 0; i < tree->n; i++)
		total += tree->entries[i].inherited ? 0 : tree->entries[i].size;
	return total;
}

/* Write the layer in `scratch`, and move it into the store unless an equal snapshot is there. */
static bool
build(const struct admit *a, struct copier *copier, const struct scratch *scratch,
    struct manifest *tree, struct memory *memory)
{
	AUTO_MANIFEST struct manifest base = { 0 };
	bool partial = base_load(a, memory, &base) && inherit(tree, &base, memory);
	struct snapshot made = { { scratch->name, memory->base_layer }, partial ? 2 : 1 }, found;
	AUTO_CLOSE int layer = layer_new(scratch->fd, "layer");
	struct summary sum;

	if (!partial)
		manifest_free(&base);
	progress_phase("copying", bytes_to_copy(tree));
	if (layer < 0 || !layer_write(layer, tree, partial ? &base : NULL, fill, copier))
		return false;
	manifest_free(&base);
	inputs_note_omitted(tree, memory->inputs);
	manifest_drop_omitted(tree);
	if (!manifest_store(&a->store, tree, &sum))
		return false;
	if (partial && snapshot_find(&a->snapshots, &sum, &found))
		made = found;
	else if (renameat(scratch->fd, "layer", a->snapshots.layers, scratch->name.s) < 0)
		return fail_errno("can't move the snapshot into the store");
	else if (!snapshot_publish(&a->snapshots, &sum, &made))
		return false;
	if (!partial) {
		memory->base = sum;
		memory->base_layer = scratch->name;
		memory->spent = 0;
		base_save(a, memory, tree);
	}
	return inputs_describe(a, &sum, tree, memory->inputs);
}

static struct json *
take_snapshot(const struct admit *a, struct source *source, const char *path)
{
	struct digest fingerprint = fingerprint_of(&source->tree);
	struct copier copier = { .source = source };
	struct scratch scratch;
	struct memory memory;

	memory_load(a, source->arena, path, &memory);
	if (digest_eq(fingerprint, memory.fingerprint) && section_stored(a, memory.inputs))
		return memory.inputs;

	signal(SIGIO, SIG_IGN); /* how the kernel would ask for a lease back */
	manifest_sort(&source->tree);
	memory.inputs = json_new(source->arena, JSON_OBJECT);
	bool ok = scratch_new(a->store.tmp, &scratch) &&
	    build(a, &copier, &scratch, &source->tree, &memory);
	scratch_drop(a->store.tmp, &scratch);
	if (!ok)
		return NULL;
	memory.fingerprint = copier.unsettled ? (struct digest){ 0 } : fingerprint;
	memory_save(a, source->arena, &memory);
	return memory.inputs;
}

struct json *
admit_directory(const struct admit *a, struct arena *arena, const struct budget *budget, int top,
    const char *path)
{
	AUTO_SOURCE struct source source = { 0 };
	struct json *inputs = source_list(&source, a, arena, budget, top, path)
	    ? take_snapshot(a, &source, path)
	    : NULL;

	if (inputs && source.gitdir)
		json_set_text(inputs, "gitdir", source.gitdir);
	return inputs;
}
