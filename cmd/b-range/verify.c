/* Check proofs, as a batch when several come in together, and openings. */
#include <sodium.h>

#include "cmd/b-range/range.h"

static const char *const members[] = { "id", "commitment", "proof", "bits", "min", "max", "label",
	"receipt", "status", "value", "blinding", "to", "sealed", "envelope", NULL };

/* A line's proof, until its batch is checked. */
struct pending {
	struct claim claim;
	const struct json *proof;
	const char *key; /* that signed its receipt, if it came in one */
};

/* Anyone can make a commitment of their own, and write a receipt's digest beside it. */
static bool
may_lack_receipt(const struct ranger *g)
{
	return !g->has_keys ||
	    fail(STATUS_UNSEALED,
	        "-k is given, but this comes with no receipt, so no key vouches for its "
	        "commitment");
}

static struct bounds
wanted(const struct ranger *g)
{
	return (struct bounds){ g->has_min || g->has_max ? g->bounds.min : NUMBER_LEAST,
		g->has_max ? g->bounds.max : NUMBER_MOST };
}

static bool
read_receipt(struct ranger *g, struct record *r, struct pending *p)
{
	struct receipt receipt;

	if (!line_verify_receipt(g, r->json, &receipt))
		return false;
	if (!(p->proof = json_get(r->json, RANGE_PROOF)))
		return line_is_sound(r->json) &&
		    fail(STATUS_UNSEALED, "the receipt has no range proof; b-range prove adds one");
	p->proof = json_get(p->proof, "proof");
	p->key = arena_str(r->arena, str(receipt.signer.key.id));
	return claim_of_receipt(&receipt, &p->claim);
}

static bool
read_proof(struct ranger *g, struct record *r)
{
	struct pending *p = arena_alloc(r->arena, 1, sizeof(*p));

	p->proof = json_get(r->json, "proof");
	if (line_is_receipt(r) ? !read_receipt(g, r, p)
	                       : !claim_read(r->json, &p->claim) ||
	            !commitment_read(json_get(r->json, "commitment"), &p->claim.commitment))
		return false;
	if (!json_is(p->proof, JSON_STRING))
		return fail(STATUS_INVALID, "there is no proof; b-range prove makes one");
	if (!p->key && !may_lack_receipt(g))
		return false;
	line_answer(r);
	claim_write(r->json, &p->claim);
	if (p->key)
		json_set_text(r->json, "key", p->key);
	r->detail = p;
	return true;
}

static bool
read_secret(const struct ranger *g, const struct json *line, struct opening *o)
{
	struct signing_key key;

	if (!json_get(line, "sealed"))
		return (number_read(json_get(line, "value"), &o->value) ||
		           fail(STATUS_INVALID, "value must be " A_NUMBER)) &&
		    opening_read_blinding(json_get(line, "blinding"), o);
	if (!g->identity)
		return fail(
		    STATUS_REFUSED, "the opening is sealed; name your private key with --as");

	bool ok = key_load(&key, g->identity) && opening_unseal(line, &key, o);
	sodium_memzero(&key, sizeof(key));
	return ok;
}

static bool
check_opening(struct ranger *g, struct record *r)
{
	AUTO_OPENING struct opening o = { 0 };
	struct json *envelope = json_get(r->json, "envelope");
	struct receipt receipt;
	struct point commitment;
	struct claim c = { .bounds = wanted(g) }, signed_one;

	if (json_get(r->json, "proof"))
		return fail(STATUS_INVALID, "a line is a proof or an opening, not both");
	if (!commitment_read(json_get(r->json, "commitment"), &commitment) ||
	    !read_secret(g, r->json, &o) || !opening_matches(&o, commitment))
		return false;
	if (envelope ? !line_verify_receipt(g, envelope, &receipt) ||
	            !claim_for_receipt(&receipt, &signed_one)
	             : !may_lack_receipt(g))
		return false;
	if (envelope && memcmp(&commitment, &signed_one.commitment, sizeof(commitment)) != 0)
		return fail(
		    STATUS_FORGED, "the opening is of another commitment than the receipt's");
	line_answer(r);
	json_set_hex(r->json, "commitment", bytes(commitment.b, ELEMENT_SIZE));
	json_set_number(r->json, "value", o.value);
	json_set_text(r->json, "status", "ok");
	if (envelope) {
		json_set_digest(r->json, "receipt", receipt.digest);
		json_set_text(r->json, "key", receipt.signer.key.id);
	}
	if (!claim_is_true(&c, &o)) {
		error_set(STATUS_UNSEALED, "the value is not within the required bounds");
		record_fail(r);
	}
	return true;
}

void
verify_work(void *ranger, struct record *r)
{
	if (!line_parse(r, members) ||
	    !(!line_is_receipt(r) && (json_get(r->json, "value") || json_get(r->json, "sealed"))
	            ? check_opening(ranger, r)
	            : read_proof(ranger, r)))
		line_refuse(r);
}

static void
settle(const struct ranger *g, struct record *r, bool holds)
{
	const struct pending *p = r->detail;

	r->detail = NULL;
	json_set_text(r->json, "status", "ok");
	if (!holds || !bounds_within(p->claim.bounds, wanted(g)))
		record_fail(r);
}

/* If the batch fails, each half is tried, so one bad proof among many costs little. */
void
verify_together(void *ranger, struct record *records, size_t count)
{
	struct batch batch = { 0 };
	size_t added = 0;

	for (struct record *r = records; r < records + count; r++) {
		const struct pending *p = r->detail;

		if (p && claim_add(&batch, &p->claim, p->proof))
			added++;
		else if (p)
			settle(ranger, r, false);
	}

	bool holds = added == 0 || batch_holds(&batch);
	if (!holds && added > 1) {
		verify_together(ranger, records, count / 2);
		verify_together(ranger, records + count / 2, count - count / 2);
	}
	for (struct record *r = records; r < records + count; r++)
		if (r->detail)
			settle(ranger, r, holds);
}
