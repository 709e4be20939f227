/* Programs of the host's that a policy names. */
#pragma once

#include "common/base/arena.h"

bool is_program(const char *path);
/*
 * The path of a bare name, or else the name as it is. It is never looked for on the caller's PATH
 * or in the caller's directory, which may be the workspace.
 */
char *program_find(struct arena *, const char *name);
