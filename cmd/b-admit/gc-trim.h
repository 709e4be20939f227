/* One trim of the store: take stock, spare what is needed, and drop the rest, oldest first. */
#pragma once

#include "cmd/b-admit/gc.h"

#define CONDEMNED ".gone-"
#define TEMPORARY ".bulkhead-" /* as temp_name_new() starts one */

enum kind {
	KIND_SNAPSHOT,
	KIND_BLOB,
	KIND_LAYER,
	KINDS
};

/* Why an item stays. The later reason wins. */
enum spared {
	SPARED_NOT,
	SPARED_RECENT,
	SPARED_IN_USE,
	SPARED_PINNED,
	SPARED_REASONS
};

struct item {
	const char *name;
	enum kind kind;
	enum spared spared;
	int64_t size;
	struct timespec used;
	struct item *parts[4]; /* of a snapshot: layers, top first, and its manifest; some NULL */
	size_t users;          /* the snapshots that it is a part of */
	bool gone;
};

/* Sorted by name. */
struct shelf {
	struct item *items;
	size_t n, cap;
};

struct trim {
	const struct snapshots *snapshots;
	int64_t bound, target; /* if it holds more than the one, bring it down to the other */
	int64_t grace;
	bool dry, caches;
	bool wait;           /* for admissions and other trims, rather than do nothing */
	bool only_leftovers; /* measure nothing */

	int64_t held, freed, spared[SPARED_REASONS];
	int64_t dropped[KINDS], leftovers, caches_dropped;
	bool failed; /* something would not go, which has been said */

	struct arena arena;
	struct shelf shelves[KINDS];
	struct timespec horizon; /* what was used since is recent */
	struct timespec running; /* what was stored since may be a running command's */
};

/* gc-trim.c */
bool trim_run(struct trim *);
/* Remove a file or tree, unless this is a dry run. */
bool trim_remove(struct trim *, int dir, const char *name);
/* Give a directory a temporary name, so that nobody finds a part of it. */
bool trim_condemn(struct trim *, int dir, const char *name);

/* gc-stock.c. Blobs and layers take long to measure, and need no lock. */
bool stock_measure(struct trim *);
bool stock_link(struct trim *);
struct item *stock_find(const struct trim *, enum kind, const char *name);
void stock_spare(struct item *, enum spared);
void stock_free(struct trim *);

/* gc-spare.c: honour pins and leases, and remove the leases that are over. */
bool spare_needed(struct trim *);

/* gc-leftovers.c */
void leftover_drop(struct trim *, int dir, const char *name);
/* Under the lock, and once snapshots have been dropped. */
void leftovers_forget(struct trim *);
/* Without it, since this may take long. */
void leftovers_clear(struct trim *);
void condemned_clear(struct trim *);
void caches_drop(struct trim *);

/* gc-bound.c: note what the store holds, not counting the tally. */
void bound_note_held(const struct store *, int64_t held);
int64_t bound_estimate(const struct store *);

static inline bool
earlier(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}
