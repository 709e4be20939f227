#include "common/record/flags.h"

const struct flag context_flags[] = {
	{ 'C', "directory", "DIR", "the workspace (default: the current directory)" },
	{ FLAG_ACTOR, "actor", "NAME", "who is asking" },
	{ FLAG_TASK, "task", "NAME", "the task whose attempts the ledger counts" },
	{ FLAG_LABEL, "label", "LABEL", "a provenance or sensitivity label" },
	{ FLAG_META, "meta", "KEY=VALUE", "a note to carry in the receipt" },
	{ 0 },
};

const struct flag grant_flags[] = {
	{ 'p', "policy", "FILE", "the policy (default: $BULKHEAD_POLICY, else built in)" },
	{ FLAG_TIMEOUT, "timeout", "SECONDS",
	    "end the command after this long; also 90s, 10m, 2h" },
	{ FLAG_ENV, "env", "NAME[=VALUE]", "set a variable in the cell, or pass the caller's" },
	{ FLAG_OUT, "out", "PATH", "a file, folder or glob to bring back from the cell" },
	{ FLAG_APPLY, "apply", NULL, "bring back every change, deletions too" },
	{ FLAG_ALLOW_NET, "allow-net", NULL, "share the host's network; the seal is then broken" },
	{ 0 },
};

const struct flag key_flags[] = {
	{ FLAG_KEY, "key", "FILE", "the signing key (default: $BULKHEAD_KEY, else our own)" },
	{ 0 },
};
