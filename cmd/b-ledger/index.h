/*
 * What makes an append cost the same however long the ledger is: the hashes of the tree, and the
 * count of attempts for each task. All of it follows from entries.jsonl, so it is never synced,
 * and is rebuilt after a boot or whenever it is missing.
 */
#pragma once

#include <sys/stat.h>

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
/* Learn how much is covered. If that is not a part of these entries, nothing is. */
bool index_begin(struct index *, const struct stat *entries);
/*
 * Cover one more entry, of this many bytes. For an attempt, *number is its number within its
 * task. A writer that is killed before index_commit() leaves the next one to add it again.
 */
bool index_add(struct index *, const struct json *leaf, int64_t bytes, int64_t *number);
bool index_commit(const struct index *, const struct stat *entries);
