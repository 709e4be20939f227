/*
 * cell.clock. No namespace shifts the time of day, and it is read without a system call, so the
 * shift is made in each process by libfaketime. It is no wall.
 */
#include <glob.h>
#include <inttypes.h>

#include "common/base/clock.h"
#include "common/cell/cell.h"
#include "common/record/cell.h"

#define LIBRARY "faketime/libfaketimeMT.so.1"

static const char *
find_library(struct arena *arena)
{
	glob_t found;
	const char *path =
	    glob("/usr/{local/lib,lib64,lib/*-linux-*,lib}/" LIBRARY, GLOB_BRACE, NULL, &found) == 0
	    ? arena_str(arena, str(found.gl_pathv[0]))
	    : NULL;

	globfree(&found);
	return path;
}

bool
order_clock(struct json *order)
{
	const char *start = json_text_at(order, "cell.clock"), *library;
	struct json *env = json_get(order, "env");
	const char *preload = json_text_at(env, "LD_PRELOAD");
	struct timespec now;
	int64_t seconds;

	if (!start)
		return true;
	if (!timestamp_parse(str(start), &seconds) || !(library = find_library(order->arena)))
		return fail(STATUS_UNSEALED,
		    "can't set the clock: this system has no " LIBRARY "; install libfaketime");
	clock_gettime(CLOCK_REALTIME, &now);

	int64_t shift = (seconds - now.tv_sec) * 1000 - now.tv_nsec / 1000000;
	int64_t size = shift < 0 ? -shift : shift;

	json_set_text(order, "clock", library);
	json_set_text(env, "LD_PRELOAD",
	    arena_printf(
	        order->arena, CELL_CLOCK "%s%s", preload ? " " : "", preload ? preload : ""));
	json_set_text(env, "FAKETIME",
	    arena_printf(order->arena, "%c%" PRId64 ".%03" PRId64, shift < 0 ? '-' : '+',
	        size / 1000, size % 1000));
	json_set_text(env, "FAKETIME_DONT_FAKE_MONOTONIC", "1");
	json_set_text(env, "NO_FAKE_STAT", "1");
	json_set_text(env, "SOURCE_DATE_EPOCH", arena_printf(order->arena, "%" PRId64, seconds));
	return true;
}
