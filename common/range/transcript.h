/* A Merlin transcript: STROBE-128's framing over Nettle's Keccak permutation. */
#pragma once

#include "common/range/scalar.h"

struct transcript {
	unsigned char state[200];
	unsigned char at, began;
};

void transcript_start(struct transcript *, struct str label);
void transcript_add(struct transcript *, const char *label, struct str message);
/* As eight bytes, little-endian. */
void transcript_add_number(struct transcript *, const char *label, uint64_t);
void transcript_draw(struct transcript *, const char *label, unsigned char *out, size_t size);
struct scalar transcript_challenge(struct transcript *, const char *label);
