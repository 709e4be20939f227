/* What the reader needs of roots.c. Each fails with STATUS_INVALID. */
#pragma once

#include "common/deployment/deployment.h"

/* Would this value mean the same to someone who took the file for a shell script? */
bool deployment_is_literal(const char *value);
/* Make roots[count] real, and check it against those before it. */
bool deployment_root_add(struct arena *, const char **roots, size_t count);
/* The real path, if neither it nor a link on the way to it lies in a workspace root. */
const char *deployment_outside(struct arena *, const struct deployment *, const char *path);
