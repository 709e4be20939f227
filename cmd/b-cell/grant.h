/* What a record asks of the cell, in the form that the kernel takes it. */
#pragma once

#include <sys/resource.h>

#include "common/record/record.h"
#include "common/store/store.h"

struct limit {
	const char *name; /* in the grant, and in the receipt */
	int resource;
	struct rlimit value; /* never above what we have ourselves */
};

enum {
	LIMITS_MAX = 8
};

/* The little that must be known, or guessed, before a cell is begun. */
struct shape {
	bool network;
	uid_t uid; /* inside the cell, and its group too */
};

struct grant {
	const char *exe, *cwd;
	char **argv, **envp;

	struct shape shape;
	const char *hostname, *user, *home;
	bool compat, aslr;
	int64_t timeout_ms, stream_size, memory;
	struct limit limits[LIMITS_MAX];
	size_t limit_count;

	const char *workspace; /* on the host */
	const char *layers[2]; /* the snapshot's, top one first; none if the cell gets a copy */
};

/*
 * An order is all that a cell needs to know of a record, private values included, as JSON that
 * can be handed to a cell that was begun before the record came. A setting that this runner does
 * not know is one that it can't enforce: STATUS_UNSEALED.
 */
struct json *order_make(const struct store *, const struct record *);
/* Both b-cell and the cell call this. */
bool order_read(struct arena *, const struct json *order, struct grant *);
