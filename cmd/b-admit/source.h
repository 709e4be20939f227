/* A directory on the host as admission sees it: its own entries, and its git directory's. */
#pragma once

#include "cmd/b-admit/admit.h"

enum {
	GRAFTS_MAX = 256
};

/* A directory elsewhere, whose entries are listed under a prefix. */
struct graft {
	int fd;
	size_t prefix;
};

struct source {
	struct arena *arena;
	struct walk how;
	struct manifest tree;            /* unsorted */
	struct graft grafts[GRAFTS_MAX]; /* by an entry's `graft`; the first is the top, and lent */
	size_t n;
	const char *gitdir; /* where the top's .git led, if it was followed */
};

#define AUTO_SOURCE __attribute__((cleanup(source_free)))

/* source.c: list the directory `top`, whose path this is, into a zeroed source. */
bool source_list(struct source *, const struct admit *, struct arena *, const struct budget *,
    int top, const char *path);
void source_free(struct source *);
/* These report through errno. *size is that of what can be read, which a git config's is not. */
int source_open(const struct source *, const struct entry *, struct stat *, int64_t *size);
bool source_read_link(const struct source *, const struct entry *, char target[PATH_MAX]);

/* gitdir.c: where a .git file leads. */
struct gitdir {
	int own, shared; /* a submodule shares nothing, and has -1 */
	const char *path;
};

/* Follow the .git file in `dir`, whose path this is, only if what it names points back at it. */
bool gitdir_follow(struct arena *, int dir, const char *path, struct gitdir *);
/* Does a worktree take this path from its repository? Does it keep this one of its own? */
bool gitdir_shares(const char *path);
bool gitdir_keeps(const char *path);
/* If the file at this path in a git directory is a config, replace it with one fit for the cell. */
bool gitdir_adapt(const char *path, int *fd, int64_t *size);
