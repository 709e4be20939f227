/* Looking for canaries in all that a run puts out. See bulkhead-tripwire(7). */
#pragma once

#include "common/leak/canaries.h"
#include "common/record/record.h"

struct tripwire {
	struct canaries canaries;
	struct leak_cursor cursors[3];
	const char *canary, *where; /* once it has tripped */
};

/* Put a run's canaries, if it has any, in its order. A fixed tool gets none, but is watched. */
bool tripwire_set(
    struct tripwire *, const struct store *, const struct record *, struct json *order);
/* The next bytes of standard output or error. False from the first that hold a canary on. */
bool tripwire_passes(struct tripwire *, int stream, struct str);
/*
 * After the run, look through its outputs. If it has tripped, or they can't be read, quarantine
 * the run and fail. A trip also freezes its root.
 */
bool tripwire_settle(struct tripwire *, const struct store *, struct record *);
