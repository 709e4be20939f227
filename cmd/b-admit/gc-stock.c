/* What the store holds, how big and how old each item is, and which are parts of which. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>

#include "cmd/b-admit/gc-trim.h"
#include "common/base/dir.h"
#include "common/store/usage.h"

static int
name_order(const void *a, const void *b)
{
	return strcmp(((const struct item *)a)->name, ((const struct item *)b)->name);
}

struct item *
stock_find(const struct trim *t, enum kind kind, const char *name)
{
	const struct shelf *shelf = &t->shelves[kind];

	return shelf->n && name ? bsearch(&(struct item){ .name = name }, shelf->items, shelf->n,
	                              sizeof(struct item), name_order)
	                        : NULL;
}

void
stock_spare(struct item *item, enum spared why)
{
	if (!item || item->spared >= why)
		return;
	item->spared = why;
	for (size_t i = 0; i < LEN(item->parts); i++)
		stock_spare(item->parts[i], why);
}

static void
add(struct trim *t, enum kind kind, int dir, const char *name)
{
	struct shelf *shelf = &t->shelves[kind];
	struct stat st;

	if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return;

	struct item item = { .name = arena_str(&t->arena, str(name)),
		.kind = kind,
		.size = st.st_blocks * 512,
		.used = st.st_mtim };
	if (kind == KIND_LAYER && !t->only_leftovers)
		item.size = disk_usage(dir, name) +
		    disk_usage(dir, arena_printf(&t->arena, "%s.seen", name));
	if (shelf->n == shelf->cap) {
		shelf->cap = shelf->cap ? 2 * shelf->cap : 64;
		shelf->items = must_realloc(shelf->items, shelf->cap, sizeof(item));
	}
	shelf->items[shelf->n++] = item;
	t->held += item.size;
}

/* A name with a dot in it is a temporary one, or lies beside an item. */
static bool
list(struct trim *t, enum kind kind, int dir)
{
	AUTO_CLOSEDIR DIR *d = dir_open(dir, ".");
	struct shelf *shelf = &t->shelves[kind];

	for (const char *name; d && (name = dir_next(d));)
		if (!strchr(name, '.'))
			add(t, kind, dir, name);
	if (!d || errno)
		return fail_errno("can't list the store in %s", t->snapshots->store->state.path);
	if (shelf->n)
		qsort(shelf->items, shelf->n, sizeof(struct item), name_order);
	return true;
}

bool
stock_measure(struct trim *t)
{
	return (t->only_leftovers || list(t, KIND_BLOB, t->snapshots->store->blobs)) &&
	    list(t, KIND_LAYER, t->snapshots->layers);
}

static void
link_parts(struct trim *t, struct item *item, const struct snapshot *snap)
{
	struct str times = str(item->name), root;

	for (size_t i = 0; i < snap->n; i++)
		item->parts[i] = stock_find(t, KIND_LAYER, snap->layers[i].s);
	if (str_cut(&times, '-', &root)) {
		item->parts[2] = stock_find(t, KIND_BLOB, arena_str(&t->arena, root));
		item->parts[3] = stock_find(t, KIND_BLOB, times.p);
	}
	for (size_t i = 0; i < LEN(item->parts); i++)
		if (item->parts[i])
			item->parts[i]->users++;
}

bool
stock_link(struct trim *t)
{
	const struct shelf *shelf = &t->shelves[KIND_SNAPSHOT];
	struct snapshot snap;
	bool this_boot;

	if (!list(t, KIND_SNAPSHOT, t->snapshots->trees))
		return false;
	for (size_t i = 0; i < shelf->n; i++) {
		struct item *item = &shelf->items[i];

		if (note_read(t->snapshots, item->name, &snap, &this_boot)) {
			link_parts(t, item, &snap);
		} else {
			leftover_drop(t, t->snapshots->trees, item->name);
			item->gone = true;
			t->held -= item->size;
		}
	}
	return true;
}

void
stock_free(struct trim *t)
{
	for (size_t kind = 0; kind < KINDS; kind++)
		free(t->shelves[kind].items);
	memset(t->shelves, 0, sizeof(t->shelves));
	arena_free(&t->arena);
	malloc_trim(0); /* or a stage that lives on keeps the heap of its largest trim */
}
