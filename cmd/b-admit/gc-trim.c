#include "cmd/b-admit/gc-trim.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/dir.h"
#include "common/store/usage.h"

static bool
stays(struct trim *t, const char *name)
{
	say("can't remove %s from %s: %s", name, t->snapshots->store->state.path, strerror(errno));
	t->failed = true;
	return false;
}

bool
trim_remove(struct trim *t, int dir, const char *name)
{
	return t->dry || remove_tree(dir, name) || stays(t, name);
}

bool
trim_condemn(struct trim *t, int dir, const char *name)
{
	return t->dry ||
	    renameat(dir, name, dir, arena_printf(&t->arena, CONDEMNED "%s", token_new().s)) == 0 ||
	    stays(t, name);
}

/* Fails if somebody is using it. */
static int
lock_item(int dir, struct item *item)
{
	AUTO_CLOSE int fd = openat(dir, item->name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
		return take_fd(&fd);
	stock_spare(item, SPARED_IN_USE);
	return -1;
}

static void
count_gone(struct trim *t, struct item *item)
{
	item->gone = true;
	t->held -= item->size;
	t->freed += item->size;
	t->dropped[item->kind]++;
}

static void
spare_if_recent(const struct trim *t, struct item *item)
{
	if (!earlier(item->used, t->horizon))
		stock_spare(item, SPARED_RECENT);
	else if (item->kind == KIND_BLOB && !earlier(item->used, t->running))
		stock_spare(item, SPARED_IN_USE);
}

/* It may have been used since it was listed. */
static void
drop_blob(struct trim *t, struct item *blob)
{
	int blobs = t->snapshots->store->blobs;
	AUTO_CLOSE int fd = lock_item(blobs, blob);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return;
	blob->used = st.st_mtim;
	spare_if_recent(t, blob);
	if (!blob->spared && trim_remove(t, blobs, blob->name))
		count_gone(t, blob);
}

/* No note names it. Without its identities, no admission builds on it either. */
static void
drop_layer(struct trim *t, struct item *layer)
{
	int layers = t->snapshots->layers;
	AUTO_CLOSE int fd = lock_item(layers, layer);

	if (fd >= 0 && trim_remove(t, layers, arena_printf(&t->arena, "%s.seen", layer->name)) &&
	    trim_condemn(t, layers, layer->name))
		count_gone(t, layer);
}

static bool
can_go(const struct item *item)
{
	return !item->gone && !item->spared && item->users == 0;
}

static void
drop_part(struct trim *t, struct item *part)
{
	if (can_go(part))
		(part->kind == KIND_LAYER ? drop_layer : drop_blob)(t, part);
}

static bool
is_being_read(const struct trim *t, const struct item *snapshot)
{
	struct item *top = snapshot->parts[0];
	AUTO_CLOSE int fd = top ? lock_item(t->snapshots->layers, top) : -1;

	return fd < 0;
}

static void
drop_snapshot(struct trim *t, struct item *snapshot)
{
	if (is_being_read(t, snapshot))
		stock_spare(snapshot, SPARED_IN_USE);
	if (snapshot->spared || !trim_remove(t, t->snapshots->trees, snapshot->name))
		return;
	count_gone(t, snapshot);
	for (size_t i = 0; i < LEN(snapshot->parts); i++) {
		if (snapshot->parts[i]) {
			snapshot->parts[i]->users--;
			drop_part(t, snapshot->parts[i]);
		}
	}
}

static void
drop_orphans(struct trim *t)
{
	const struct shelf *layers = &t->shelves[KIND_LAYER];

	for (size_t i = 0; i < layers->n; i++)
		drop_part(t, &layers->items[i]);
	t->leftovers += t->dropped[KIND_LAYER]; /* so far, only these */
}

struct candidate {
	struct item *item;
};

static int
age_order(const void *a, const void *b)
{
	struct timespec x = ((const struct candidate *)a)->item->used,
	                y = ((const struct candidate *)b)->item->used;

	return earlier(y, x) - earlier(x, y);
}

/* Layers have no age of their own: one goes with the last snapshot that it is a part of. */
static void
drop_oldest(struct trim *t)
{
	size_t n = 0, most = t->shelves[KIND_SNAPSHOT].n + t->shelves[KIND_BLOB].n;
	struct candidate *queue = arena_alloc(&t->arena, most + 1, sizeof(*queue));

	for (enum kind kind = KIND_SNAPSHOT; kind <= KIND_BLOB; kind++) {
		for (size_t i = 0; i < t->shelves[kind].n; i++) {
			queue[n].item = &t->shelves[kind].items[i];
			spare_if_recent(t, queue[n++].item);
		}
	}
	qsort(queue, n, sizeof(*queue), age_order);
	for (size_t i = 0; i < n && t->held > t->target; i++)
		if (can_go(queue[i].item))
			(queue[i].item->kind == KIND_BLOB ? drop_blob : drop_snapshot)(
			    t, queue[i].item);
}

static void
count_spared(struct trim *t)
{
	for (const struct shelf *shelf = t->shelves; shelf != t->shelves + KINDS; shelf++)
		for (size_t i = 0; i < shelf->n; i++)
			if (!shelf->items[i].gone)
				t->spared[shelf->items[i].spared] += shelf->items[i].size;
}

static bool
choose(struct trim *t)
{
	clock_gettime(CLOCK_REALTIME_COARSE, &t->running); /* the clock that dates files */
	t->horizon = t->running;
	t->horizon.tv_sec -= t->grace;
	if (!stock_link(t) || !spare_needed(t))
		return false;
	drop_orphans(t);
	if (!t->only_leftovers && t->held > t->bound)
		drop_oldest(t);
	leftovers_forget(t);
	count_spared(t);
	return true;
}

/* If this fails for a trim that does not wait, that just gives way. */
static bool
lock(const struct trim *t, int fd)
{
	return t->wait ? lock_patiently(&t->snapshots->store->state, fd, LOCK_EX)
	               : flock(fd, LOCK_EX | LOCK_NB) == 0;
}

/* The tally restarts before the measuring does, so that nothing added meanwhile is missed. */
static bool
trim_alone(struct trim *t, int admissions)
{
	const struct store *store = t->snapshots->store;

	if (!t->dry) {
		bound_note_held(store, bound_estimate(store));
		tally_clear(store);
	}
	leftovers_clear(t); /* first, since on a full disk even a rename may need the room */
	if (!stock_measure(t))
		return false;
	if (!lock(t, admissions))
		return !t->wait;

	bool ok = choose(t);
	flock(admissions, LOCK_UN);
	if (t->caches)
		caches_drop(t);
	condemned_clear(t);
	if (ok && !t->dry && !t->only_leftovers)
		bound_note_held(store, t->held);
	return ok;
}

bool
trim_run(struct trim *t)
{
	const struct state *state = &t->snapshots->store->state;
	AUTO_CLOSE int admissions = state_dir(state, "store");
	AUTO_CLOSE int trims = state_dir(state, "store/trees");

	if (admissions < 0 || trims < 0)
		return false;
	/* If an admission is under way now, it will likely still be when the measuring is done. */
	if (!lock(t, trims) ||
	    (!t->wait && (!lock(t, admissions) || flock(admissions, LOCK_UN) < 0)))
		return !t->wait;

	bool ok = trim_alone(t, admissions);
	stock_free(t);
	return ok;
}
