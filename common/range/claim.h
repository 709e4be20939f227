/* What a range proof says, and how that is written in JSON. See bulkhead-range(5). */
#pragma once

#include "common/range/bulletproof.h"
#include "common/range/number.h"
#include "common/receipt/receipt.h"

#define RANGE_PROOF "rangeProof" /* its member of a receipt's envelope */

struct claim {
	struct point commitment;
	struct bounds bounds;
	unsigned bits; /* in the crate's own form, which is one proof from 0; or else 0 */
	struct str label;
	bool for_receipt;
	struct digest receipt;
};

/* The secret side of a commitment. */
struct opening {
	wide value;
	struct scalar blinding;
};

/* These fail with STATUS_INVALID. The first reads all but the commitment. */
bool claim_read(const struct json *, struct claim *);
bool commitment_read(const struct json *hex, struct point *);
void claim_write(struct json *, const struct claim *);
/* In constant time. The first takes just so many bytes, in either letter case. */
bool json_read_hex(const struct json *, unsigned char *out, size_t size);
void json_set_hex(struct json *object, const char *key, struct str data);

/* Of a verified receipt; all but the bounds. Fails if it has no commitment. */
bool claim_for_receipt(const struct receipt *, struct claim *);
/* The same with the bounds of its proof. Fails with STATUS_FORGED. */
bool claim_of_receipt(const struct receipt *, struct claim *);

/* Without a branch. A proof of a value that is outside would not hold. */
bool claim_is_true(const struct claim *, const struct opening *);
void claim_prove(const struct claim *, const struct opening *, struct buf *proof);
/* `hex` is the proof. Fails, and adds nothing, if it is malformed. */
bool claim_add(struct batch *, const struct claim *, const struct json *hex);
bool claim_holds(const struct claim *, const struct json *hex);
