/*
 * min ≤ v ≤ max takes two proofs, of v − min and of max − v, each with enough bits for max − min.
 * Anyone can work out those two commitments from the one to v.
 */
#include "common/range/claim.h"

#include <sodium.h>

#define RECEIPT_LABEL "bulkhead range v1"

enum side {
	ABOVE_MIN,
	BELOW_MAX
};

static bool
read_bounds(const struct json *json, struct claim *c)
{
	const struct json *bits = json_get(json, "bits"), *min = json_get(json, "min"),
	                  *max = json_get(json, "max");
	wide n = 0;

	if (bits ? min || max : !max)
		return fail(STATUS_INVALID, "give either bits, or max and perhaps min");
	if (bits && !(number_read(bits, &n) && (n == 8 || n == 16 || n == 32 || n == 64)))
		return fail(
		    STATUS_INVALID, "bits must be 8, 16, 32 or 64; for other ranges give max");
	c->bits = (unsigned)n;
	c->bounds = (struct bounds){ 0, ((wide)1 << n) - 1 };
	if ((min && !number_read(min, &c->bounds.min)) ||
	    (max && !number_read(max, &c->bounds.max)))
		return fail(STATUS_INVALID, "min and max must each be " A_NUMBER);
	return bounds_check(c->bounds);
}

bool
claim_read(const struct json *json, struct claim *c)
{
	const struct json *label = json_get(json, "label"), *receipt = json_get(json, "receipt");

	*c = (struct claim){ .label = json_is(label, JSON_STRING) ? label->string : str(""),
		.for_receipt = receipt != NULL };
	if (label && !json_is(label, JSON_STRING))
		return fail(STATUS_INVALID, "label must be a string");
	if (receipt &&
	    !(json_is(receipt, JSON_STRING) && digest_parse_typed(receipt->string, &c->receipt)))
		return fail(STATUS_INVALID, "receipt must be a digest, as in verified.receipt");
	return read_bounds(json, c);
}

bool
json_read_hex(const struct json *hex, unsigned char *out, size_t size)
{
	size_t found = 0;

	return json_is(hex, JSON_STRING) &&
	    sodium_hex2bin(out, size, hex->string.p, hex->string.n, NULL, &found, NULL) == 0 &&
	    found == size;
}

bool
commitment_read(const struct json *hex, struct point *p)
{
	if (!json_read_hex(hex, p->b, sizeof(p->b)))
		return fail(STATUS_INVALID, "commitment must be 64 hexadecimal digits");
	return point_is_sound(*p) ||
	    fail(STATUS_FORGED, "the commitment is the identity, or no canonical point");
}

void
json_set_hex(struct json *object, const char *key, struct str data)
{
	char *hex = arena_alloc(object->arena, 2 * data.n + 1, 1);

	json_set_text(object, key,
	    sodium_bin2hex(hex, 2 * data.n + 1, (const unsigned char *)data.p, data.n));
}

void
claim_write(struct json *json, const struct claim *c)
{
	json_set_hex(json, "commitment", bytes(c->commitment.b, ELEMENT_SIZE));
	json_set(json, "label", json_string(json->arena, c->label));
	if (c->for_receipt)
		json_set_digest(json, "receipt", c->receipt);
	if (c->bits) {
		json_set_int(json, "bits", c->bits);
	} else {
		json_set_number(json, "min", c->bounds.min);
		json_set_number(json, "max", c->bounds.max);
	}
}

bool
claim_for_receipt(const struct receipt *r, struct claim *c)
{
	const struct json *commitment = json_at(r->record, "range.commitment");

	*c = (struct claim){
		.label = str(RECEIPT_LABEL), .for_receipt = true, .receipt = r->digest
	};
	if (!commitment)
		return fail(STATUS_INVALID,
		    "the receipt has no commitment; run with b-run --private, or put "
		    "b-range commit before b-seal");
	return commitment_read(commitment, &c->commitment);
}

bool
claim_of_receipt(const struct receipt *r, struct claim *c)
{
	return (claim_for_receipt(r, c) && read_bounds(json_get(r->envelope, RANGE_PROOF), c) &&
	           (!c->bits || fail(STATUS_INVALID, "it must have min and max"))) ||
	    fail_wrap(STATUS_FORGED, "its range proof");
}

static unsigned
bits_for(const struct claim *c)
{
	unsigned bits = 8;

	while ((c->bounds.max - c->bounds.min) >> bits)
		bits *= 2;
	return bits;
}

static enum side
last_side(const struct claim *c)
{
	return c->bits ? ABOVE_MIN : BELOW_MAX;
}

static struct point
commitment_for(const struct claim *c, enum side side)
{
	wide bound = side == ABOVE_MIN ? c->bounds.min : c->bounds.max;
	struct point at =
	    bound ? point_mul(scalar_of(bound), generators()->B) : (struct point){ 0 };

	return side == BELOW_MAX ? point_sub(at, c->commitment)
	    : bound              ? point_sub(c->commitment, at)
	                         : c->commitment;
}

static void
start_side(const struct claim *c, enum side side, struct transcript *t, struct bulletproof *p)
{
	transcript_start(t, c->label);
	if (c->for_receipt)
		transcript_add(t, "receipt", digest_bytes(&c->receipt));
	if (!c->bits) {
		transcript_add(t, "min", bytes(scalar_of(c->bounds.min).b, ELEMENT_SIZE));
		transcript_add(t, "max", bytes(scalar_of(c->bounds.max).b, ELEMENT_SIZE));
		transcript_add(t, "side", str(side == ABOVE_MIN ? "min" : "max"));
	}
	bulletproof_start(p, bits_for(c), commitment_for(c, side));
}

bool
claim_is_true(const struct claim *c, const struct opening *o)
{
	return !(((o->value - c->bounds.min) | (c->bounds.max - o->value)) >> 127 & 1);
}

void
claim_prove(const struct claim *c, const struct opening *o, struct buf *proof)
{
	for (enum side side = ABOVE_MIN; side <= last_side(c); side++) {
		struct transcript t;
		struct bulletproof p;

		start_side(c, side, &t, &p);
		bulletproof_make(&p, &t,
		    (uint64_t)(side == ABOVE_MIN ? o->value - c->bounds.min
		                                 : c->bounds.max - o->value),
		    side == ABOVE_MIN ? o->blinding : scalar_negate(o->blinding));
		bulletproof_write(proof, &p);
	}
}

bool
claim_add(struct batch *batch, const struct claim *c, const struct json *hex)
{
	unsigned char raw[2 * sizeof(struct bulletproof)];
	struct str rest = bytes(raw, bulletproof_size(bits_for(c)) * (last_side(c) + 1));
	struct transcript t[2];
	struct bulletproof p[2];

	if (!json_read_hex(hex, raw, rest.n))
		return fail(
		    STATUS_FORGED, "a proof of this range is %zu hexadecimal digits", 2 * rest.n);
	for (enum side side = ABOVE_MIN; side <= last_side(c); side++) {
		start_side(c, side, &t[side], &p[side]);
		if (!bulletproof_read(&rest, &p[side]))
			return false;
	}
	for (enum side side = ABOVE_MIN; side <= last_side(c); side++)
		batch_add(batch, &p[side], &t[side]);
	return true;
}

bool
claim_holds(const struct claim *c, const struct json *hex)
{
	struct batch batch = { 0 };

	return claim_add(&batch, c, hex) && batch_holds(&batch);
}
