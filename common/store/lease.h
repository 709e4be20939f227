/*
 * store/leases/NONCE lists what an admitted request needs, and keeps that from being trimmed
 * until the permit is spent or has expired. From there the runner's lock on it takes over.
 */
#pragma once

#include "common/store/state.h"

#define LEASES "store/leases"
#define AUTO_LEASE __attribute__((cleanup(lease_end)))

/* Take it before spending the permit. It is -1 if there is none, which stops no run. */
int lease_hold(const struct state *, const char *nonce);
/* The time of grace, for an export or a next step, starts here. */
void lease_end(int *lease);
