/* Folders that outlast a run. Each serves one cell at a time, or it would be a way between two. */
#pragma once

#include "common/store/store.h"

/* The part of caches/NAME, in the state directory, that a cell gets. */
#define CACHE_FILES "files"

struct caches {
	int *locks; /* each caches/NAME */
	size_t n;
	int64_t bytes; /* that they held at the start */
};

/* Wait for the wanted ones, making them on first use, and list them in `run`. */
bool caches_take(
    const struct store *, const struct json *wanted, struct caches *, struct json *run);
void caches_release(struct caches *);
