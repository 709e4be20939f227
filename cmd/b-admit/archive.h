/* A tar or zip archive as the workspace. */
#pragma once

#include "cmd/b-admit/admit.h"

/*
 * Snapshot what the archive at `path` holds in request.dir, less the grant's excludes, and return
 * `inputs`. The caller says what it was that could not be admitted.
 */
struct json *admit_archive(const struct admit *, const struct record *, const char *path);
