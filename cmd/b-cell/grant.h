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

struct grant {
	const char *exe, *cwd;
	char **argv, **envp;
	struct str input; /* the request's standard input; .p is NULL if it has none */

	const char *hostname, *user, *home;
	uid_t uid; /* inside the cell, and its group too */
	bool network, compat, aslr, copy;
	int64_t timeout_ms, stream_size, memory;
	struct limit limits[LIMITS_MAX];
	size_t limit_count;
};

/* A setting that this runner does not know is one that it can't enforce: STATUS_UNSEALED. */
bool grant_read(const struct store *, const struct record *, struct grant *);
