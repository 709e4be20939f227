/* From a line to the record that its receipt holds, with a `verified` section. */
#include "cmd/b-verify/bulla.h"
#include "common/suite/score.h"

/* Reading it as a score may fail in its own way, which must not hide the first reason. */
static void
explain_invalid(struct record *r)
{
	const char *reason = arena_str(r->arena, str(error_text()));

	if (is_score(r->arena, r->json))
		error_set(STATUS_UNSEALED,
		    "a score alone can't be checked; verify the bundle that b-eval wrote beside "
		    "it");
	else
		error_set(STATUS_INVALID, "%s", reason);
}

static void
judge_receipt(const struct verifier *v, struct record *r)
{
	struct receipt receipt;
	struct standing standing;

	if (!receipt_open(r->arena, r->json, &v->trust, &receipt) ||
	    !standing_find(v, r->arena, &receipt, &standing) ||
	    !receipt_in_time(&receipt, &v->trust, standing.witnessed.time)) {
		if (error_status() == STATUS_INVALID)
			explain_invalid(r);
		record_replace(r);
		return;
	}
	receipt_adopt(r, &receipt);
	r->json = receipt.record;
	standing_write(
	    json_set(r->json, "verified", verified_section(r->arena, &receipt)), v, &standing);
	if (r->status != receipt.status) {
		const char *reason = json_text_at(receipt.envelope, "reason");

		error_set(r->status, "after signing: %.900s", reason ? reason : "no reason given");
		r->status = receipt.status;
		record_worsen(r);
	}
	if (!step_holds(r->json) || !approval_holds(v, r) || !range_holds(&receipt) ||
	    !wants_met(v, r, &standing))
		record_worsen(r);
}

void
judge(void *verifier, struct record *r)
{
	if (!record_parse(r))
		record_replace(r);
	else if (is_bulla(r->json))
		judge_bulla(verifier, r);
	else
		judge_receipt(verifier, r);
}
