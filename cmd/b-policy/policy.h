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

struct policy {
	struct arena *arena;
	const char *file; /* NULL for the built-in one */
	struct digest digest;
	int64_t expires_ms;
	struct json *settings;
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

/* resolve.c: the path in the cell of a command's name. A bare name that is not found stays bare. */
const char *resolve(struct arena *, const char *name, const char *cwd);

/* explain.c */
void policy_describe(struct buf *, const struct policy *);
void policy_explain(struct buf *, const struct policy *, const struct command *);
