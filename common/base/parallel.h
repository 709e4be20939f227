#pragma once

#include "common/base/base.h"

/*
 * Call job(context, i) for each i below count, in no set order, with up to one thread for each
 * core and for each `grain` jobs. After a job fails no more are started, and its error becomes
 * the caller's.
 */
bool parallel_for(size_t count, size_t grain, bool (*job)(void *context, size_t i), void *context);
