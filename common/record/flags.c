#include "common/record/flags.h"

const struct flag context_flags[] = {
	{ 'C', "directory", "DIR", "the workspace, or a tar or zip of it (default: .)" },
	{ FLAG_FROM, "from", "RECEIPT", "start from the tree that this run left" },
	{ FLAG_FOLD, "fold", NULL, "with --from, sum up the earlier steps, for a long chain" },
	{ FLAG_GRADE, "grade", "RECEIPT", "start from this run's inputs and its solution" },
	{ FLAG_SOLUTION, "solution", "PATH", "a file, folder or glob whose changes are graded" },
	{ FLAG_PROTECT, "protect", "PATH", "one whose changes are not, whatever --solution says" },
	{ FLAG_GRADER, "grader", "DIR", "files to lay over the graded tree" },
	{ FLAG_REPLAY, "replay", "RECEIPT", "propose its request on its inputs; may be a bundle" },
	{ FLAG_PICK, "pick", "DIGEST", "which of a bundle's receipts to replay" },
	{ 'k', "trust", "KEYS", "replay what these public keys signed, not this host's" },
	{ FLAG_ACTOR, "actor", "NAME", "who is asking" },
	{ FLAG_DOMAIN, "domain", "NAME",
	    "the domain that it asks in (default: no ceiling, no history)" },
	{ FLAG_OP, "op", "OP", "not exec but read, write...: on RESOURCE [CONTENT]" },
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
	{ FLAG_PRIVATE, "private", "PATH", "a file that it writes, to keep out of the receipt" },
	{ FLAG_EXCLUDE, "exclude", "PATH", "a file, folder or glob to leave out of the snapshot" },
	{ FLAG_TOOL, "tool", "DIR", "show this directory, read-only, and put it on PATH" },
	{ FLAG_HOST_PATH, "host-path", NULL, "mount the workspace where it is on the host" },
	{ FLAG_CACHE, "cache", "NAME:PATH", "keep this folder of the cell from run to run" },
	{ FLAG_ROOT, "root", "IMAGE", "a root file system: tar, OCI layout or docker save" },
	{ FLAG_ROOT_WORKSPACE, "root-workspace", "PATH",
	    "the workspace is this folder of the image" },
	{ FLAG_ROOT_WRITABLE, "root-writable", NULL,
	    "run as the image's root, who may write to it" },
	{ FLAG_SEAL_GIT, "seal-git", "[=MODE]",
	    "show only HEAD's history, or with commit just one" },
	{ FLAG_MTIME, "mtime", "TIME", "give every file of the workspace this time" },
	{ FLAG_CLOCK, "clock", "TIME", "start the command's clock at this time" },
	EGRESS_FLAGS,
	{ FLAG_MCP, "mcp", "NAME", "let the broker reach this b-mcp server of the domain" },
	{ FLAG_ALLOW_NET, "allow-net", NULL, "share the host's network; the seal is then broken" },
	{ 0 },
};

const struct flag key_flags[] = {
	{ FLAG_KEY, "key", "FILE", "the signing key (default: $BULKHEAD_KEY, else our own)" },
	{ 0 },
};
