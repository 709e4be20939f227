/* Hexadecimal and base64. Neither runs in constant time: key files use libsodium's. */
#pragma once

#include "common/base/buf.h"

/* Writes 2 * data.n lower-case digits and a NUL. */
void hex_encode(char *out, struct str data);
/* Exactly 2 * size lower-case digits. */
bool hex_decode(struct str text, void *out, size_t size);

/* The standard alphabet, padded. */
void base64_encode(struct buf *, struct str data);

enum {
	PEM_COLUMNS = 64,
	SSH_COLUMNS = 70
};

/* The same in lines, between "-----BEGIN label-----" and its end. */
void armor_put(struct buf *, const char *label, struct str data, int columns);
/* Either alphabet of RFC 4648, padded or not. Spare bits must be zero. */
bool base64_decode(struct buf *, struct str text);
/* Only the standard, padded form of exactly `size` bytes. */
bool base64_decode_exact(struct str text, void *out, size_t size);
