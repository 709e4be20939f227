/*
 * What a cell uses, and the limits on the whole of it. A cgroup does this exactly. For what none
 * does, and always for disk space, the cell is sampled from outside; a limit can then be
 * overshot until the next sample.
 */
#pragma once

#include "common/cell/caches.h"
#include "common/cell/cell.h"

struct usage {
	int64_t cpu_ms, memory, processes, descriptors, file_size, disk;
	int64_t nameless; /* in open files that are in memory and have no name, as a memfd */
};

struct meter {
	const struct cell *cell;
	const struct caches *caches;
	int64_t copied; /* what a copy of the snapshot took, which is not the workload's doing */
	int proc;       /* the cell's own /proc, or -1 */
	int64_t due_ms, free_at_start;
	struct usage peak;
	const char *exceeded; /* the setting that ended the run */
};

/* While the workload is waiting to be released. */
void meter_start(struct meter *, const struct cell *, const struct caches *);
/* Take a sample, if one is due. False if a limit has been passed. */
bool meter_check(struct meter *);
/* Describe the use in `run`. `end` is init's report, or NULL. */
void meter_finish(struct meter *, const struct report *end, struct json *run);
/* Name the mechanism behind each limit. */
void limits_describe(const struct cell *, struct json *limits);

/* sample.c. False means that there was something that could not be seen. */
void sample_init(pid_t, struct usage *);
bool sample_processes(int proc, struct usage *);
/* Exactly, and so more slowly, what the processes hold that is not a file's. */
int64_t sample_private_memory(int proc);
bool sample_disk(int dir, const char *name, struct usage *);
