/*
 * One proof that a commitment hides a number of 8, 16, 32 or 64 bits: Bünz and others (2018), with
 * the bytes and the transcript of the bulletproofs crate. The letters are the paper's.
 */
#pragma once

#include "common/base/buf.h"
#include "common/range/transcript.h"

enum {
	ROUNDS_MOST = 6
};

struct bulletproof {
	unsigned bits, rounds;
	struct point V; /* which is not among its bytes */
	struct point A, S, T1, T2;
	struct scalar t, t_blinding, e_blinding;
	struct point L[ROUNDS_MOST], R[ROUNDS_MOST];
	struct scalar a, b;
};

void bulletproof_start(struct bulletproof *, unsigned bits, struct point V);
size_t bulletproof_size(unsigned bits);
void bulletproof_write(struct buf *, const struct bulletproof *);
/* Take a started one's bytes from the front. Fails with STATUS_FORGED. */
bool bulletproof_read(struct str *, struct bulletproof *);

/* The transcript, in order. Each step adds what the prover has made by then. */
struct scalar challenge_y_z(struct transcript *, const struct bulletproof *, struct scalar *z);
struct scalar challenge_x(struct transcript *, const struct bulletproof *);
struct scalar challenge_w(struct transcript *, const struct bulletproof *);
struct scalar challenge_u(struct transcript *, const struct bulletproof *, unsigned round);

/* prover.c: fill in a started one. Nothing here branches on the value or the blinding. */
void bulletproof_make(struct bulletproof *, struct transcript *, uint64_t, struct scalar blinding);

/* Proofs that are checked together. All hold if their randomly weighted sum is the identity. */
struct batch {
	struct scalar B, C, G[BITS_MAX], H[BITS_MAX]; /* the generators' factors */
	struct buf terms;
};

struct term {
	struct scalar factor;
	struct point point;
};

/* verifier.c. A zeroed batch is empty. The second empties it, and fails with STATUS_FORGED. */
void batch_add(struct batch *, const struct bulletproof *, struct transcript *);
bool batch_holds(struct batch *);

/* sum.c: in variable time. Fails if a point is not canonical, or the sum is not the identity. */
bool terms_cancel(const struct term *, size_t count);
