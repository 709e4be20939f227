/* The ledger on disk. Any number of processes may append to it. See bulkhead-ledger(5). */
#pragma once

#include "common/ledger/index.h"
#include "common/tlog/checkpoint.h"

struct ledger {
	int dir, entries;
	struct buf path, origin;
	struct index index;
};

struct addition {
	struct json *leaf, *receipt, *notice; /* an attempt has only a leaf */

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
/* Log anything else that auditors should know of, such as a change of policy. */
bool ledger_notice(struct ledger *, const char *kind, struct json *notice);
/* The same, in the ledger of this process's state directory, which then stays open. */
bool state_notice(const struct state *, const char *kind, struct json *notice);

/* Shut out other writers, and bring the index up to date. If it fails, there is no lock. */
bool ledger_lock(struct ledger *);
void ledger_unlock(const struct ledger *);
/* With the lock: sign a checkpoint of all the entries, keep it, and append it to the note. */
bool ledger_sign(const struct ledger *, const struct signing_key *, struct buf *note);
