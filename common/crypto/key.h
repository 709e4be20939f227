/* Ed25519 keys, kept as PKCS#8 and SPKI in PEM (RFC 8410). */
#pragma once

#include "common/base/buf.h"

enum {
	SIGNATURE_SIZE = 64,
	KEY_FILE_MAX = 256 * KiB
};

struct public_key {
	unsigned char raw[32];
	char id[52]; /* the OpenSSH fingerprint, "SHA256:..." */
};

struct signing_key {
	unsigned char secret[64];
	struct public_key public;
};

/* The keys whose signatures count. A zeroed one trusts nobody. */
struct trust {
	struct public_key *keys;
	size_t n;
};

bool key_generate(struct signing_key *);
/* The file must be closed to group and others. If it does not exist, errno is ENOENT. */
bool key_load(struct signing_key *, const char *path);
void key_write_private(struct buf *, const struct signing_key *);
void key_write_public(struct buf *, const struct public_key *);

void key_sign(const struct signing_key *, struct str message, unsigned char[SIGNATURE_SIZE]);
bool key_verifies(const struct public_key *, struct str message, struct str signature);

void trust_add(struct trust *, const struct public_key *);
/* Add every key in a PEM file; of a private key, the public half. */
bool trust_add_file(struct trust *, const char *path);
