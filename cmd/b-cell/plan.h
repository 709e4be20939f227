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

/* What is mounted at /workspace. Paths are relative to the state directory. */
struct layers {
	const char *lower[2];     /* the top one first; the second may be NULL */
	const char *upper, *work; /* with no `work`, `upper` is a copy of the snapshot */
};

/* The part that depends on the host alone. */
void plan_for_host(struct arena *, struct plan *);
/* That, and the part for one run. */
void plan_for_run(struct arena *, const struct plan *host, const struct grant *,
    const char *workspace, struct plan *);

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
