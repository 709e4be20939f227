/*
 * Memory that is dropped all at once: one arena for each record. A zeroed arena is empty.
 * Every input is bounded, so running out of memory is not reported to callers: it ends the
 * process with STATUS_ERROR.
 */
#pragma once

#include "common/base/base.h"

struct arena {
	struct chunk *chunks;
	char *next, *end;
};

#define AUTO_ARENA __attribute__((cleanup(arena_free)))

/* Zeroed, and aligned for any of our types. */
void *arena_alloc(struct arena *, size_t count, size_t size);
/* A copy, with a NUL after it. */
char *arena_str(struct arena *, struct str);
char *arena_printf(struct arena *, const char *format, ...) PRINTF(2, 3);
/* Forget everything, but keep one chunk for the next record. */
void arena_reset(struct arena *);
void arena_free(struct arena *);

void *must_realloc(void *, size_t count, size_t size);
