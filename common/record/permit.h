/* The permit is the stamped decision. It is good for one run, until it expires. */
#pragma once

#include "common/record/record.h"
#include "common/store/state.h"

/* Would it let the request run now? Fails with STATUS_REFUSED. */
bool permit_check(const struct record *);

/*
 * Check the permit and use it up; of racing callers, one succeeds. Returns a descriptor for
 * permit_sync(), which must succeed before anything is done on the permit's authority.
 */
int permit_spend(const struct state *, const struct record *);
bool permit_sync(int spent);
