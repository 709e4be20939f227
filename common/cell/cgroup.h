/* Limits and accounts for a whole cell, where a cgroup v2 has been delegated to us. */
#pragma once

#include <sys/types.h>

#include "common/base/file.h"

enum controller {
	CGROUP_MEMORY = 1,
	CGROUP_PIDS = 2,
	CGROUP_CPU = 4
};

/* -1 for no limit. */
struct cgroup_limits {
	int64_t memory, processes;
	int64_t cpu_share; /* in hundredths of one core */
};

struct cgroup {
	int fd;            /* -1 if there is none */
	unsigned enforced; /* the controllers whose limits are in force, as read back */
	struct token name;
};

/* -1 for what the kernel does not say. */
struct cgroup_usage {
	int64_t cpu_ms, memory_peak, processes_peak;
	bool out_of_memory;    /* the kernel killed something at the limit */
	bool out_of_processes; /* a fork failed at the limit */
};

/*
 * Call once, before any child is started, and return the controllers that cells can have. This
 * may move all that is in our cgroup into a leaf of it; a cell never leaves the outer limits.
 */
unsigned cgroups_open(void);
/* Put a process in a new cgroup with these limits. With no delegation, there is none. */
void cgroup_enter(struct cgroup *, pid_t, const struct cgroup_limits *);
void cgroup_measure(const struct cgroup *, struct cgroup_usage *);
/* After its processes have gone. */
void cgroup_remove(struct cgroup *);
