#include "common/record/scanner.h"

#include "common/base/error.h"
#include "common/record/program.h"

const char *
scanner_find(struct arena *arena, const char *name)
{
	const char *path = program_find(arena, name);

	if (*path == '/')
		return path;
	error_set(STATUS_REFUSED,
	    "can't find the scanner %s; install it, or give its absolute path in admit.scanner",
	    name);
	return NULL;
}
