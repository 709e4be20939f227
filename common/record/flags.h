/* The flags that b-run shares with the stage that it hands them to. */
#pragma once

#include "common/base/cli.h"

enum {
	FLAG_ACTOR = FLAG_LONG,
	FLAG_DOMAIN,
	FLAG_OP,
	FLAG_TASK,
	FLAG_LABEL,
	FLAG_META,
	FLAG_TIMEOUT,
	FLAG_ENV,
	FLAG_OUT,
	FLAG_APPLY,
	FLAG_PRIVATE,
	FLAG_ALLOW_NET,
	FLAG_ALLOW_HOST,
	FLAG_ALLOW_INTERNAL,
	FLAG_SECRET,
	FLAG_MCP,
	FLAG_TOOL,
	FLAG_HOST_PATH,
	FLAG_CACHE,
	FLAG_ROOT,
	FLAG_ROOT_WORKSPACE,
	FLAG_ROOT_WRITABLE,
	FLAG_EXCLUDE,
	FLAG_SEAL_GIT,
	FLAG_MTIME,
	FLAG_CLOCK,
	FLAG_FROM,
	FLAG_FOLD,
	FLAG_GRADE,
	FLAG_GRADER,
	FLAG_SOLUTION,
	FLAG_PROTECT,
	FLAG_REPLAY,
	FLAG_PICK,
	FLAG_KEY,
	FLAG_OWN, /* a tool numbers its other flags from here */
};

/* clang-format off */
#define EGRESS_FLAGS \
	{ FLAG_ALLOW_HOST, "allow-host", "HOST[:PORT]", "trust this host, through the broker" }, \
	{ FLAG_ALLOW_INTERNAL, "allow-internal", "HOST[:PORT]", "the same, though its address is internal" }, \
	{ FLAG_SECRET, "secret", "NAME", "let the broker use this stored secret" }
/* clang-format on */

extern const struct flag context_flags[]; /* b-canon's */
extern const struct flag grant_flags[];   /* b-policy's */
extern const struct flag key_flags[];     /* b-seal's and b-ledger's */
