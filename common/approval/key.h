/* An approver's public key, in OpenSSH's form. Only types that hardware holds are known. */
#pragma once

#include "common/base/error.h"
#include "common/crypto/key.h"
#include "common/json/json.h"

#define ARMOR_START "-----BEGIN "

enum approver_type {
	APPROVER_SK_ED25519,
	APPROVER_SK_ECDSA,
	APPROVER_TOKEN, /* our own; see bulkhead-token(5) */
	APPROVER_TYPES
};

enum {
	P256_POINT_SIZE = 65
};

extern const char *const approver_types[APPROVER_TYPES];

/* It points into the blob. */
struct approver_key {
	enum approver_type type;
	struct str blob, point, application;
	char id[FINGERPRINT_SIZE]; /* the fingerprint, "SHA256:..." */
};

/* A software key fails with STATUS_REFUSED, and anything else with STATUS_INVALID. */
bool approver_key_parse(struct str blob, struct approver_key *);
/* A line of a .pub file: the type, the blob in base64, and a comment. */
bool approver_line_parse(
    struct arena *, struct str line, struct approver_key *, struct str *comment);
/* The same without the comment. */
const char *approver_line(struct arena *, const struct approver_key *);
struct str token_key_blob(struct arena *, const unsigned char point[P256_POINT_SIZE]);

/* ssh.c: RFC 4251's integers and strings. Each steps over what it takes. */
bool ssh_take_u32(struct str *, uint32_t *);
bool ssh_take_byte(struct str *, unsigned char *);
bool ssh_take_string(struct str *, struct str *);
void ssh_put_u32(struct buf *, uint32_t);
void ssh_put_string(struct buf *, struct str);
/* What is between the first pair of "-----BEGIN label-----" and its end; or no .p. */
struct str armor_take(struct arena *, struct str text, const char *label);
