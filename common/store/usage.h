/*
 * How much room the store takes. Measuring it costs a scan, so whoever adds to it also adds to a
 * tally, which says when the next scan is worth making.
 */
#pragma once

#include "common/store/store.h"

enum {
	TALLY_UNIT = 4 * KiB
};

/* The blocks of a file or tree, in bytes. What can't be read counts for nothing. */
int64_t disk_usage(int dir, const char *name);

void tally_add(const struct store *, int64_t size);
int64_t tally_read(const struct store *);
void tally_clear(const struct store *);
