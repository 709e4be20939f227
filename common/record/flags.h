/* The flags that b-run shares with the stage that it hands them to. */
#pragma once

#include "common/base/cli.h"

enum {
	FLAG_ACTOR = FLAG_LONG,
	FLAG_TASK,
	FLAG_LABEL,
	FLAG_META,
	FLAG_TIMEOUT,
	FLAG_ENV,
	FLAG_OUT,
	FLAG_APPLY,
	FLAG_ALLOW_NET,
	FLAG_TOOL,
	FLAG_HOST_PATH,
	FLAG_CACHE,
	FLAG_ROOT,
	FLAG_EXCLUDE,
	FLAG_FROM,
	FLAG_KEY,
	FLAG_OWN, /* a tool numbers its other flags from here */
};

extern const struct flag context_flags[]; /* b-canon's */
extern const struct flag grant_flags[];   /* b-policy's */
extern const struct flag key_flags[];     /* b-seal's and b-ledger's */
