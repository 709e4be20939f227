/* A receipt is a record in an in-toto Statement in a DSSE envelope. See bulkhead-receipt(5). */
#pragma once

#include "common/crypto/key.h"
#include "common/record/record.h"
#include "common/tlog/checkpoint.h"

struct receipt {
	struct json *envelope, *record;
	struct digest digest; /* of the signed payload */
	enum status status;   /* as signed */
	const struct public_key *key;

	bool logged; /* it has a proof, which holds; then: */
	struct checkpoint checkpoint;
	int64_t index;
};

struct json *receipt_sign(struct arena *, struct json *record, const struct signing_key *);
/* Check the signature, the statement, the chain of events, and the proof if there is one. */
bool receipt_verify(struct arena *, struct json *envelope, const struct trust *, struct receipt *);
/* The same for a file that holds one receipt. */
bool receipt_load(struct arena *, const char *path, const struct trust *, struct receipt *);
/* Did a record's inputs, or those of its chain's first step, come from a directory on the host? */
bool inputs_from_directory(const struct json *record);

/*
 * For the filters that follow b-seal. Verify the record's line and leave the envelope in r->json,
 * or else replace it. Those filters report trouble of their own by adding an unsigned status and
 * reason to the envelope, which can only make r->status worse than the signed one.
 */
bool receipt_take(struct record *, const struct trust *, struct receipt *);
/* Has a filter after b-seal reported trouble with it? */
bool receipt_troubled(const struct receipt *);

/* The ledger's leaves: for a record that is about to run, and for a receipt. */
struct json *leaf_for_attempt(struct arena *, const struct json *record);
struct json *leaf_for_receipt(struct arena *, const struct receipt *);
struct digest leaf_hash(const struct json *leaf);
