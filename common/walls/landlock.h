/* Landlock, for cells and for the tools themselves. */
#pragma once

#include "common/base/base.h"

enum access {
	MAY_READ = 1,
	MAY_RUN = 2,
	MAY_WRITE = 4,     /* to files that exist, devices included */
	MAY_CHANGE = 8,    /* make, remove and rename all but devices */
	MAY_WHITEOUT = 16, /* to Landlock, making one is making a device */
	MAY_CONNECT = 32,  /* to a Unix socket */
	MAY_EDIT = MAY_READ | MAY_WRITE | MAY_CHANGE,
};

/* All that the kernel can deny is denied, except beneath the places that are added. */
struct landlock {
	int fd, abi;
	uint64_t handled;
};

/* Before this, Landlock forbids every rename from one directory to another. */
enum {
	LANDLOCK_ABI_NEEDED = 2
};

/* These report through errno. A place is a directory or a file; the path "" is `dir` itself. */
bool landlock_start(struct landlock *, bool allow_tcp);
bool landlock_allow(const struct landlock *, int dir, const char *path, unsigned access);
bool landlock_enter(struct landlock *);

struct place {
	int dir; /* skipped if it is -1 */
	unsigned access;
};

/*
 * Give up TCP, and all files but those beneath these places. This is a second line of defence
 * for a tool that reads hostile bytes, so a kernel without Landlock does not stop the tool.
 */
void confine(const struct place *, size_t count);
/* The same, but all files can still be read: for a tool that opens its operands as it goes. */
void confine_writes(const struct place *, size_t count);
/* The same as confine(), but TCP stays, with the files that looking up a name reads. */
void confine_with_tcp(const struct place *, size_t count);
