#pragma once

#include "common/range/claim.h"
#include "common/store/store.h"

struct ranger {
	struct store store; /* only its state, except for commit */
	int openings;       /* -1 until it is needed */
	struct trust trust;
	struct bounds bounds; /* from --min and --max */
	bool has_min, has_max, has_keys;
	const struct public_key *auditor; /* --to */
	const char *identity;             /* --as */
};

/* These are each a filter's work on one line. */
bool commit_work(void *ranger, struct record *);
void prove_work(void *ranger, struct record *);
void open_work(void *ranger, struct record *);
void verify_work(void *ranger, struct record *);
void verify_together(void *ranger, struct record *, size_t count);

/* line.c. A line may hold a value, so nothing of it is repeated, its digest least of all. */
bool line_parse(struct record *, const char *const *members);
bool line_is_receipt(const struct record *);
/* Fails with an earlier filter's refusal, if the line is one. */
bool line_is_sound(const struct json *line);
bool line_verify_receipt(struct ranger *, struct json *envelope, struct receipt *);
/* Begin the answer, with only the line's `id`, and return what it had. */
const struct json *line_answer(struct record *);
/* Answer with the last failure. */
void line_refuse(struct record *);

/* opening.c. As stored or sealed: the value in 16 bytes, little-endian, and the blinding. */
enum {
	OPENING_SIZE = 16 + ELEMENT_SIZE
};

#define AUTO_OPENING __attribute__((cleanup(opening_wipe)))

void opening_wipe(struct opening *);
struct point opening_commitment(const struct opening *);
bool opening_matches(const struct opening *, struct point commitment);
bool opening_read_blinding(const struct json *hex, struct opening *);
/* Openings are kept for good in the state directory, under their commitments. */
bool openings_open(struct ranger *);
bool opening_save(struct ranger *, const struct opening *, struct point commitment);
bool opening_load(struct ranger *, struct point commitment, struct opening *);
/* For the holder of one Ed25519 key alone. */
bool opening_seal(const struct opening *, const struct public_key *, struct json *line);
bool opening_unseal(const struct json *line, const struct signing_key *, struct opening *);
