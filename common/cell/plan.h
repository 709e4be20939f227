/* The cell's file system, as a list that is made first and carried out later. */
#pragma once

#include "common/cell/grant.h"

#define EMPTY_DIRECTORY "/var/empty"

enum step_kind {
	PLAN_DIRECTORY,
	PLAN_FILE,    /* `source` is its content */
	PLAN_PREPEND, /* the same, before what is there already */
	PLAN_LINK,    /* `source` is its target */
	/* Mounts: */
	PLAN_HOST_DIRECTORY, /* the host's, read-only */
	PLAN_HOST_FILE,
	PLAN_TOOL,      /* the same through an overlay, which no socket or FIFO works across */
	PLAN_HIDE,      /* cover what is there with the empty `source` */
	PLAN_FILE_TOOL, /* our own b-file, which its digest covers */
	PLAN_DEVICE,
	PLAN_FIXED_WORKSPACE,
	/* Mounts that may be written: */
	PLAN_PRIVATE, /* an empty directory */
	PLAN_PROC,
	PLAN_TERMINALS,
	PLAN_WORKSPACE,
	PLAN_CACHE, /* `source` is in the state directory */
};

struct plan_step {
	enum step_kind kind;
	const char *path; /* absolute, as the cell sees it */
	const char *source;
	size_t size; /* of a file's content, if that is no C string */
};

struct plan {
	struct arena *arena;
	struct plan_step *steps;
	size_t n, cap;
	size_t blank;          /* how many of the steps a blank cell has taken already */
	const char *file_tool; /* in a blank cell's: where b-file is on the host */
};

/* A blank cell's: the part that depends on the host alone. */
void plan_for_host(struct arena *, struct plan *);
/* All of one run's. Unless the cell is bespoke, it starts with the blank one. */
bool plan_for_run(struct arena *, const struct plan *blank, const struct grant *, struct plan *);

static inline bool
step_is_writable(const struct plan_step *s)
{
	return s->kind >= PLAN_PRIVATE;
}

static inline bool
step_is_mount(const struct plan_step *s)
{
	return s->kind >= PLAN_HOST_DIRECTORY;
}
