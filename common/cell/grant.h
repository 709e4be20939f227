/* What a record asks of the cell, in the form that the kernel takes it. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "common/json/json.h"
#include "common/record/cell.h"

struct limit {
	const char *name; /* in the receipt */
	int resource;
	struct rlimit value; /* never above what we have ourselves */
};

enum {
	LIMITS_MAX = 8,
	FIRST_LENT_FD = 5
};

/* The little that must be known, or guessed, before a cell is begun. */
struct shape {
	bool network;
	uid_t uid;    /* inside the cell, and its group too */
	bool bespoke; /* it differs from a blank cell in more than that */
};

struct grant {
	const char *exe, *cwd;
	char **argv, **envp;

	struct shape shape;
	const char *hostname, *user, *home;
	bool compat, aslr, proc, terminal;
	unsigned waived; /* a bit for each wall */

	/* -1 for no limit. */
	int64_t timeout_ms, cpu_ms, cpu_share, memory, processes, disk, stream_size;
	struct limit limits[LIMITS_MAX];
	size_t limit_count;

	const char *workspace, *mount_point; /* its place on the host, and in the cell */
	const char *layers[2]; /* the snapshot's, top one first; none if the cell gets a copy */
	bool read_only, file_tool;
	const struct json *tools, *caches, *lures;
	const char *clock;         /* the host's library, if the clock is set */
	const struct json *broker; /* its files, if the cell has one */
	const char *image[2];      /* the layers of the root, if that is not the host's */
	bool writable_root;

	/* For b-vm's own use, to hold QEMU. No record can ask for these. */
	const struct json *lent; /* descriptors of ours, which it gets from FIRST_LENT_FD up */
	bool kvm;
};

/* Read an order (order.h). Both b-cell and the cell call this. */
bool grant_read(struct arena *, const struct json *order, struct grant *);

static inline bool
is_waived(const struct grant *g, enum wall wall)
{
	return g->waived & 1U << wall;
}
