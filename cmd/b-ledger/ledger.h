/* The ledger on disk. Any number of processes may append to it. See bulkhead-ledger(5). */
#pragma once

#include "cmd/b-ledger/index.h"
#include "common/tlog/checkpoint.h"

struct ledger {
	int dir, entries;
	struct buf path, origin;
	struct index index;
};

struct addition {
	struct json *leaf, *receipt; /* an attempt has no receipt */

	/* What ledger_add() finds out: */
	int64_t index, number;
	struct json *proof; /* only with a key; in the leaf's arena */
};

bool ledger_open(struct ledger *, const struct state *);
/*
 * Append these entries with one sync. When it returns true they are durable. With a key, also
 * sign a new checkpoint and prove each of them against it.
 */
bool ledger_add(struct ledger *, struct addition *, size_t count, const struct signing_key *);
