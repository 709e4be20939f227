#include "cmd/b-admit/archive.h"

struct json *
admit_archive(const struct admit *a UNUSED, const struct record *r UNUSED, const char *path UNUSED)
{
	error_set(STATUS_REFUSED, "archives can't be unpacked");
	return NULL;
}
