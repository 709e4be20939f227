/* Scalars and points of ristretto255, as libsodium encodes them. All of this takes constant time.
 */
#pragma once

#include "common/base/base.h"

enum {
	ELEMENT_SIZE = 32,
	BITS_MAX = 64
};

struct scalar {
	unsigned char b[ELEMENT_SIZE];
};

struct point {
	unsigned char b[ELEMENT_SIZE];
};

/* Wide enough for any bound or value, and for their differences; aligned as an arena aligns. */
__extension__ typedef __int128 wide __attribute__((aligned(8)));

#define SCALAR_ONE ((struct scalar){ { 1 } })

struct scalar scalar_of(wide);
struct scalar scalar_random(void);
/* 64 bytes, reduced. */
struct scalar scalar_reduce(const unsigned char *);
bool scalar_is_canonical(struct scalar);

struct scalar scalar_add(struct scalar, struct scalar);
struct scalar scalar_sub(struct scalar, struct scalar);
struct scalar scalar_mul(struct scalar, struct scalar);
struct scalar scalar_negate(struct scalar);
/* a + b·c */
struct scalar scalar_add_product(struct scalar a, struct scalar b, struct scalar c);
/* All of them for the price of one. None may be zero. */
void scalars_invert(struct scalar *inverses, const struct scalar *, size_t count);

/* The points must be valid. The identity is 32 zeros. */
struct point point_add(struct point, struct point);
struct point point_sub(struct point, struct point);
struct point point_mul(struct scalar, struct point);
/* Canonical, and not the identity. */
bool point_is_sound(struct point);

/* A commitment is value·B + blinding·C. G and H are for the bits. */
struct generators {
	struct point B, C, G[BITS_MAX], H[BITS_MAX];
};

const struct generators *generators(void);
struct point commit_to(struct scalar value, struct scalar blinding);
