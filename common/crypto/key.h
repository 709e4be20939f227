/* Ed25519 keys, kept as PKCS#8 and SPKI in PEM (RFC 8410). */
#pragma once

#include "common/base/buf.h"
#include "common/crypto/digest.h"

#define CERTIFICATE_LABEL "BULKHEAD CERTIFICATE"

enum {
	FINGERPRINT_SIZE = 52,
	KEY_SIZE = 32,
	SIGNATURE_SIZE = 64,
	KEY_FILE_MAX = 256 * KiB,
	CERTIFICATE_MAX = 640
};

struct public_key {
	unsigned char raw[KEY_SIZE];
	char id[FINGERPRINT_SIZE]; /* the OpenSSH fingerprint, "SHA256:..." */
};

struct signing_key {
	unsigned char secret[64];
	struct public_key public;
	char certificate[CERTIFICATE_MAX + 1]; /* the text of the last in its file; or empty */
};

#define AUTO_WIPE __attribute__((cleanup(buf_wipe)))

/* Free a buf that has held a secret. */
void buf_wipe(struct buf *);

bool key_generate(struct signing_key *);
/* The file must be closed to group and others. If it does not exist, errno is ENOENT. */
bool key_load(struct signing_key *, const char *path);
/* Any file of keys, as text. *mode is its mode. */
bool key_file_read(const char *path, struct buf *text, unsigned *mode);
void key_write_private(struct buf *, const struct signing_key *);
void key_write_public(struct buf *, const struct public_key *);
void key_write_certificate(struct buf *, struct str certificate);

void key_from_raw(struct public_key *, const void *raw);
/* From the PEM block that starts here; of a private key, the public half. */
bool key_from_pem(struct public_key *, const char *block);
/* From one word: hexadecimal, or the base64 of SPKI or of OpenSSH's form. */
bool key_from_word(struct public_key *, struct str word);
/* The last certificate in a key file's text. False if it is damaged; empty if there is none. */
bool key_find_certificate(const char *text, char certificate[CERTIFICATE_MAX + 1]);

void key_sign(const struct signing_key *, struct str message, unsigned char[SIGNATURE_SIZE]);
bool key_verifies(const struct public_key *, struct str message, struct str signature);

static inline bool
key_eq(const struct public_key *a, const struct public_key *b)
{
	return memcmp(a->raw, b->raw, KEY_SIZE) == 0;
}

/* "SHA256:...", from the digest of a key as OpenSSH encodes it. */
void ssh_fingerprint(char id[FINGERPRINT_SIZE], struct digest);
