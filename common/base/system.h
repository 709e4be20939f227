/*
 * What b-verify needs of the system, and Linux does better than POSIX can. system.c has these for
 * Linux, and cmd/b-verify/posix for any system. They report through errno.
 */
#pragma once

#include "common/base/base.h"

/* How many processors this process may use; at least 1. */
size_t usable_cores(void);
/* A pipe, both of whose ends close on exec. */
bool private_pipe(int ends[2]);
/* An empty file with no name, open for reading and writing, or -1. */
int anonymous_file(const char *purpose);
