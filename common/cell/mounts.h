/* Building the cell's file system, from inside. */
#pragma once

#include "common/cell/cell.h"

#define ROOT_SOURCE "bulkhead"
#define FD "/proc/self/fd/%d"

/* What mounts are made from. Named by descriptor, they also keep host paths out of /proc. */
struct sources {
	int layers, scratch, upper, work;
	int root_upper, root_work;
	int file_tool; /* or -1 */
	int *steps;    /* for each step of a bespoke plan */
	int tmpfs;
};

/* root.c. Sources are opened while the state directory is the working one, and still open to us. */
bool sources_open(const struct cell *, struct sources *);
/* Make the new root, and go there. Until root_enter(), an absolute path is still the host's. */
bool root_begin(const struct cell *, struct sources *);
/* Make read-only all that the plan does not say may be written. */
bool root_restrict(const struct cell *, const struct sources *);
bool root_enter(void);
bool set_mount_flags(const char *at, unsigned how, uint64_t set, uint64_t clear);
bool mount_overlay(const char *name, const char *at, const int lower[2], int upper, int work);
int open_place(int dir, const char *path);

/* mounts.c: take the plan's steps, from this one on. */
bool plan_follow(struct cell *, const struct sources *, const struct plan *, size_t from);
