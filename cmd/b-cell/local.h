/* The venue of cells on this host. */
#pragma once

#include "common/runner/runner.h"

struct local {
	struct runner runner;
	unsigned controllers; /* that a cell's cgroup can have */

	struct arena arena;
	struct plan host;
	bool no_overlay; /* it would not mount once, and is not tried again */

	struct cell next;  /* blank, if there is one */
	struct cell last;  /* finished, but not yet cleared away */
	bool last_is_bare; /* it wrote nothing */
	int64_t runs;
};

/* local.c */
bool local_open(struct local *);
/* Begin a cell for a request that is yet to come. If that fails, it will fail again and say so. */
void local_anticipate(struct local *, struct shape);
void local_finish(void *local);

/* tee.c: fill in what `check` says of TEE devices, and put that in words. */
void tee_find(struct json *tee);
void tee_write(struct buf *, const struct json *tee);

/* check.c: try the whole set-up, print how each wall fares, and return an exit status. */
int check_host(struct local *, bool as_json);
