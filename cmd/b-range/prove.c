/* Prove the bounds of a receipt's value, or of one that is on the line. */
#include "cmd/b-range/range.h"

static const char *const members[] = { "id", "value", "blinding", "commitment", "bits", "min",
	"max", "label", "receipt", NULL };

/* This is the one thing about the value that steers the prover, and the caller is told of it. */
static bool
is_within(struct arena *arena, const struct claim *c, const struct opening *o)
{
	return claim_is_true(c, o) ||
	    fail(STATUS_REFUSED,
	        "the value is not within %s to %s, so there is no proof that it is",
	        number_text(arena, c->bounds.min), number_text(arena, c->bounds.max));
}

static void
add_proof(struct json *json, const struct claim *c, const struct opening *o)
{
	AUTO_BUF struct buf proof = { 0 };

	claim_prove(c, o, &proof);
	json_set_hex(json, "proof", buf_str(&proof));
}

static bool
prove_receipt(struct ranger *g, const struct receipt *receipt)
{
	AUTO_OPENING struct opening o = { 0 };
	struct claim c;

	json_remove(receipt->envelope, RANGE_PROOF);
	if (!g->has_max)
		return fail(STATUS_INVALID, "for a receipt, give the bound with --max");
	if (!claim_for_receipt(receipt, &c) || !opening_load(g, c.commitment, &o))
		return false;
	c.bounds = g->bounds;
	if (!is_within(receipt->envelope->arena, &c, &o))
		return false;

	struct json *proof = json_set_new(receipt->envelope, RANGE_PROOF, JSON_OBJECT);
	json_set_number(proof, "min", c.bounds.min);
	json_set_number(proof, "max", c.bounds.max);
	add_proof(proof, &c, &o);
	return true;
}

static bool
take_opening(struct ranger *g, const struct json *line, struct claim *c, struct opening *o)
{
	const struct json *value = json_get(line, "value"), *blinding = json_get(line, "blinding"),
	                  *commitment = json_get(line, "commitment");

	if (commitment && !commitment_read(commitment, &c->commitment))
		return false;
	if (commitment && !value && !blinding)
		return opening_load(g, c->commitment, o);
	if (!number_read(value, &o->value))
		return fail(STATUS_INVALID, "value must be " A_NUMBER);
	o->blinding = scalar_random();
	if ((blinding || commitment) && !opening_read_blinding(blinding, o))
		return false;
	if (commitment)
		return opening_matches(o, c->commitment);
	c->commitment = opening_commitment(o);
	return true;
}

static bool
prove_line(struct ranger *g, struct record *r)
{
	AUTO_OPENING struct opening o = { 0 };
	struct json *line = r->json;
	struct claim c;

	if (g->has_max &&
	    (json_get(line, "bits") || json_get(line, "min") || json_get(line, "max")))
		return fail(
		    STATUS_INVALID, "the line has bounds of its own; leave out --max, or those");
	if (g->has_max) {
		json_set_number(line, "min", g->bounds.min);
		json_set_number(line, "max", g->bounds.max);
	}
	if (!claim_read(line, &c) || !take_opening(g, line, &c, &o) || !is_within(r->arena, &c, &o))
		return false;
	/* A blinding that we chose is known to nobody else. */
	if (!json_get(line, "blinding") && !json_get(line, "commitment") &&
	    !opening_save(g, &o, c.commitment))
		return false;
	line_answer(r);
	claim_write(r->json, &c);
	add_proof(r->json, &c, &o);
	return true;
}

/* The receipt of a run that failed, or never ran, passes as it is. */
static bool
pass_receipt(struct ranger *g, struct record *r)
{
	struct receipt receipt;

	if (!line_verify_receipt(g, r->json, &receipt))
		return false;
	receipt_adopt(r, &receipt);
	if (r->status == STATUS_OK && !prove_receipt(g, &receipt))
		record_worsen(r);
	return true;
}

void
prove_work(void *ranger, struct record *r)
{
	if (!line_parse(r, members) || !(line_is_receipt(r) ? pass_receipt : prove_line)(ranger, r))
		line_refuse(r);
}
