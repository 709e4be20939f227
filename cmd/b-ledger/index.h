/*
 * What makes an append cost the same however long the ledger is: the hashes of the tree, and the
 * count of attempts for each task. All of it follows from entries.jsonl, so it is never synced,
 * and is rebuilt after a boot, or if anything but a finished append has touched these files.
 */
#pragma once

#include "common/store/state.h"
#include "common/tlog/merkle.h"

struct index {
	int hashes, attempts;
	struct merkle_tree tree;
	char boot[BOOT_ID_SIZE];

	/* How much of entries.jsonl it covers. */
	int64_t size, bytes;
};

/* These report through errno, and all but the first need the ledger's lock. */
bool index_open(struct index *, int dir);
/* If the index and the entries are just as index_commit() left them, go on from there. */
bool index_resume(struct index *, int entries);
bool index_clear(struct index *);
/* Cover one more entry, of this many bytes. For an attempt, *number counts it within its task. */
bool index_add(struct index *, const struct json *leaf, int64_t bytes, int64_t *number);
bool index_commit(const struct index *, int entries);
