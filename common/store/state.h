/* The state directory: keys, store, ledger and spent permits. bulkhead-state(5) maps it. */
#pragma once

#include <limits.h>

#include "common/base/arena.h"
#include "common/base/file.h"
#include "common/crypto/trust.h"

#define STATE_CURE "set BULKHEAD_HOME to a private directory"
#define SIGNING_FILE "signing.pem" /* in keys/ */

struct state {
	int fd;
	char path[PATH_MAX];
};

/* Where it is, or would be. Creates nothing. */
bool state_locate(char path[PATH_MAX]);
/* Open it, making it on first use. It must be ours, and closed to others. */
bool state_open(struct state *);
/* Open a directory in it, making that and those above it as needed. */
int state_dir(const struct state *, const char *path);

enum {
	PRIVATE_PATHS_MAX = 3,
	BOOT_ID_SIZE = 40,
	SECRET_SIZE = 32
};

/*
 * What no cell may see and no export may write: the state directory, the one that would be used
 * without $BULKHEAD_HOME, and $BULKHEAD_KEY. They need not exist. Returns how many there are.
 */
size_t private_paths(struct arena *, const char *paths[PRIVATE_PATHS_MAX]);

/* After a policy's path, the files that vouch for it. They need the protection that it has. */
#define SIGNATURE_SUFFIX ".sig"
#define MANIFEST_SUFFIX ".manifest"

/* What was written but not synced can be believed only during the boot that wrote it. */
bool boot_id(char id[BOOT_ID_SIZE]);

/* The secret behind stamps and salts, made on first use. A forked child finds it zeroed. */
const unsigned char *state_secret(const struct state *);

/* The signing key that the operator named: the flag's value, else $BULKHEAD_KEY, else NULL. */
const char *named_key(const char *flag);
/* Load the named key, or else the state's own, which is made on first use with a notice. */
bool state_signing_key(const struct state *, const char *flag, struct signing_key *);
/* Trust this host's own key. Creates nothing. */
bool trust_this_host(struct trust *);

/*
 * A private directory for work in progress. It is locked while its maker lives, which is how
 * scratch_sweep() knows the leftovers of a tool that was killed.
 */
struct scratch {
	int fd;
	struct token name;
};

bool scratch_new(int tmp, struct scratch *);
void scratch_drop(int tmp, struct scratch *);
void scratch_sweep(int tmp);
