/* What a receipt says of a cell besides its walls. Large files' digests are kept in the store. */
#pragma once

#include "common/cell/cell.h"
#include "common/store/snapshot.h"

/* exe.c: hash the file that the cell is about to execute. Reports through errno. */
bool exe_hash(const struct snapshots *, const struct cell *, struct digest *);
/* The same for an open file; a large one is read only once. */
bool file_digest(const struct snapshots *, int fd, bool on_host, struct digest *);

/* system.c: the host, and what the workload gets from it that no digest covers. */
struct json *system_describe(const struct snapshots *, const struct cell *, struct arena *);
