/* How much of a hostile tree will be taken in. Going over a budget is STATUS_REFUSED. */
#pragma once

#include "common/json/json.h"

/* Sizes are apparent ones, so a sparse file counts in full. */
struct budget {
	int64_t files, bytes, file_size, depth, path, time_ms;
	int64_t deadline;           /* for monotonic_ms(); 0 for none */
	const char *const *exclude; /* NULL-ended globs, or NULL */
	bool from_policy;           /* so a refusal can name the setting */
};

struct spending {
	_Atomic int64_t files, bytes;
};

/* For trees that no policy speaks of. */
extern const struct budget default_budget;

/* Take a grant's `admit`, and start the clock. The globs live in the grant's arena. */
void budget_read(const struct json *admit, struct budget *);
/* Keep only the excludes, for a tree that is not being taken in. */
void budget_lift(struct budget *);

/* Count an entry against every budget but that of time. Its path is clean and relative. */
bool budget_admit(const struct budget *, struct spending *, const char *path, int64_t size);
/* Count only a file's size. */
bool budget_spend(const struct budget *, _Atomic int64_t *spent, int64_t size, const char *path);
bool budget_in_time(const struct budget *, const char *path);
/* Is the path, or a directory above it, to be left out? */
bool budget_excludes(const struct budget *, const char *path);
