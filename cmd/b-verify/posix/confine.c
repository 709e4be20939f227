/* POSIX has no way for a process to give up its files, so this build runs as without Landlock. */
#include "common/walls/landlock.h"

void
confine(const struct place *places UNUSED, size_t count UNUSED)
{
}
