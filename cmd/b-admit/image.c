#include "cmd/b-admit/image.h"

struct json *
admit_image(const struct admit *a UNUSED, const struct record *r UNUSED)
{
	error_set(STATUS_REFUSED, "images can't be unpacked");
	return NULL;
}

struct json *
admit_image_folder(const struct admit *a, const struct record *r, const struct json *image UNUSED)
{
	return admit_image(a, r);
}
