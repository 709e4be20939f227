/* Show the value behind a receipt, or behind a bare commitment. */
#include "cmd/b-range/range.h"

static const char *const members[] = { "id", "commitment", "proof", "bits", "min", "max", "label",
	"receipt", "status", "key", NULL };

static bool
show(struct ranger *g, struct record *r, struct point commitment)
{
	AUTO_OPENING struct opening o = { 0 };

	if (!opening_load(g, commitment, &o))
		return false;

	bool of_receipt = line_is_receipt(r);
	const struct json *given = line_answer(r);
	json_set_hex(r->json, "commitment", bytes(commitment.b, ELEMENT_SIZE));
	if (of_receipt)
		json_set(r->json, "envelope", json_copy(r->arena, given));
	if (g->auditor)
		return opening_seal(&o, g->auditor, r->json);
	json_set_number(r->json, "value", o.value);
	json_set_hex(r->json, "blinding", bytes(o.blinding.b, ELEMENT_SIZE));
	return true;
}

/* A receipt that b-range prove has refused is the very one that an auditor will ask about. */
static bool
open_receipt(struct ranger *g, struct record *r)
{
	struct receipt receipt;
	struct claim c;

	json_remove(r->json, "status");
	json_remove(r->json, "reason");
	return line_verify_receipt(g, r->json, &receipt) && claim_for_receipt(&receipt, &c) &&
	    show(g, r, c.commitment);
}

void
open_work(void *ranger, struct record *r)
{
	struct point commitment;

	if (!line_parse(r, members) ||
	    !(line_is_receipt(r) ? open_receipt(ranger, r)
	                         : commitment_read(json_get(r->json, "commitment"), &commitment) &&
	                show(ranger, r, commitment)))
		line_refuse(r);
}
