/* A policy, and what it decides. The format is in bulkhead-policy(5). */
#pragma once

#include "common/crypto/digest.h"

enum verdict {
	VERDICT_ALLOW,
	VERDICT_SANDBOX,
	VERDICT_ESCALATE,
	VERDICT_DENY
};

extern const char *const verdict_names[]; /* NULL-ended */

struct rule {
	const char *name; /* NULL for the policy's default */
	size_t line;
	enum verdict verdict;
	const char *reason;
	const char **exec; /* the executable as written, then a glob for each argument */
	size_t exec_count;
	struct json *settings; /* its own, by section */

	const char *path;               /* exec[0] as the cell sees it, or NULL for any */
	const struct json *request_env; /* the names that a proposal may set */
	struct json *grant;             /* every effective setting */
};

/* A directory of the cell's PATH. Where /bin is a link to /usr/bin, both have one real name. */
struct directory {
	const char *written, *real;
};

/* What decides which file a name means in the cell. */
struct view {
	const char *path; /* the cell's PATH */
	struct directory *directories;
	size_t count;
	const char *workspace; /* its place in the image, if it comes from one */
};

struct policy {
	struct arena *arena;
	const char *file; /* NULL for the built-in one */
	struct digest digest;
	int64_t expires_ms;
	struct json *settings;
	struct view view;
	struct rule *rules; /* after the last comes the default, which matches all */
	size_t count;
};

/* parse.c: errors are "FILE:LINE: cause". With a NULL file, the built-in policy. */
bool policy_load(struct arena *, const char *file, struct policy *);

/* decide.c */
struct command {
	const char *path; /* as the cell sees it */
	const char **argv;
	size_t count;
};

/* -1 if the rule matches, and otherwise the index of the first word that does not. */
int64_t rule_mismatch(const struct rule *, const struct command *);
const struct rule *decide(const struct policy *, const struct command *);

/* resolve.c */
void view_build(struct arena *, const struct json *tools, bool has_image, struct view *);
/*
 * The path in the cell of a command's name. A bare name that is not found stays bare. A file of
 * the workspace is always named from /workspace, even if it was given by its path on the host.
 */
const char *resolve(struct arena *, const struct view *, const char *name, const char *cwd,
    const char *host_workspace);

/* explain.c */
void policy_describe(struct buf *, const struct policy *);
void policy_explain(struct buf *, const struct policy *, const struct command *);
