/* A receipt's range proof. One that is there must hold, whether or not it is required. */
#include "cmd/b-verify/verify.h"

void
range_add(struct wants *w, const struct cli *cli, struct str text, bool is_cap)
{
	const char *dots = is_cap ? NULL : strstr(text.p, "..");
	struct bounds b = { 0 };

	if (is_cap ? !number_parse(text, &b.max)
	           : !dots || !number_parse(bytes(text.p, (size_t)(dots - text.p)), &b.min) ||
	            !number_parse(str(dots + 2), &b.max))
		cli_misuse(cli, "--require takes cap=MAX or range=MIN..MAX, each " A_NUMBER);
	if (w->has_range) {
		b.min = b.min > w->range.min ? b.min : w->range.min;
		b.max = b.max < w->range.max ? b.max : w->range.max;
	}
	if (b.min > b.max)
		cli_misuse(cli, "--require %s: no number is in that range", cli->value);
	w->range = b;
	w->has_range = true;
}

bool
range_holds(const struct receipt *receipt)
{
	const struct json *proof = json_get(receipt->envelope, RANGE_PROOF);
	struct claim c;

	if (!proof)
		return true;
	if (!claim_of_receipt(receipt, &c) || !claim_holds(&c, json_get(proof, "proof")))
		return false;

	struct json *range =
	    json_set_new(json_get(receipt->record, "verified"), "range", JSON_OBJECT);
	json_set_number(range, "min", c.bounds.min);
	json_set_number(range, "max", c.bounds.max);
	return true;
}

bool
range_met(const struct wants *w, const struct json *record)
{
	struct bounds proved;

	if (!w->has_range)
		return true;
	if (number_read(json_at(record, "verified.range.min"), &proved.min) &&
	    number_read(json_at(record, "verified.range.max"), &proved.max))
		return bounds_within(proved, w->range);
	return fail(STATUS_UNSEALED, "a range proof is required, and %s",
	    json_get(record, "range") ? "there is none; b-range prove adds one"
	                              : "this run has no commitment; see b-run --private");
}
