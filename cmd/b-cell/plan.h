/* The cell's file system, as a list that is made first and carried out later. */
#pragma once

#include "cmd/b-cell/grant.h"

enum step_kind {
	PLAN_DIRECTORY,
	PLAN_FILE,           /* `source` is its content */
	PLAN_LINK,           /* `source` is its target */
	PLAN_HOST_DIRECTORY, /* the host's, read-only */
	PLAN_HOST_FILE,
	PLAN_HIDE, /* cover what is there with the empty `source` */
	PLAN_DEVICE,
	PLAN_PRIVATE, /* an empty directory that may be written */
	PLAN_PROC,
	PLAN_TERMINALS,
	PLAN_WORKSPACE,
};

struct plan_step {
	enum step_kind kind;
	const char *path; /* absolute, as the cell sees it */
	const char *source;
};

struct plan {
	struct arena *arena;
	struct plan_step *steps;
	size_t n, cap;
};

/* The part that depends on the host alone. */
void plan_for_host(struct arena *, struct plan *);
/* That, and after it the part for one run. */
void plan_for_run(struct arena *, const struct plan *host, const struct grant *, struct plan *);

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
