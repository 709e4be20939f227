#include "cmd/b-range/range.h"

bool
line_is_receipt(const struct record *r)
{
	return json_get(r->json, "payload") != NULL;
}

bool
line_is_sound(const struct json *line)
{
	const char *reason = json_text_at(line, "reason");
	enum status status;

	return !status_parse(json_text_at(line, "status"), &status) || status == STATUS_OK ||
	    fail(status, "%.900s", reason ? reason : "no reason given");
}

bool
line_parse(struct record *r, const char *const *members)
{
	if (!proposal_parse(r))
		return false;
	if (line_is_receipt(r))
		return true;
	if (!line_is_sound(r->json))
		return false;
	if (json_get(r->json, "events"))
		return fail(
		    STATUS_INVALID, "that is a record; give the receipt, as b-seal writes it");
	return !json_unknown_key(r->json, members) ||
	    fail(STATUS_INVALID, "unknown member \"%.40s\"; see b-range(1)",
	        json_unknown_key(r->json, members));
}

bool
line_verify_receipt(struct ranger *g, struct json *envelope, struct receipt *receipt)
{
	if (!json_is(envelope, JSON_OBJECT))
		return fail(STATUS_INVALID, "envelope must be a receipt");
	return (g->trust.n > 0 || trust_this_host(&g->trust)) &&
	    receipt_verify(envelope->arena, envelope, &g->trust, receipt);
}

const struct json *
line_answer(struct record *r)
{
	const struct json *given = r->json;

	r->json = json_new(r->arena, JSON_OBJECT);
	if (json_is(json_get(given, "id"), JSON_STRING) || json_is(json_get(given, "id"), JSON_INT))
		json_set(r->json, "id", json_get(given, "id"));
	return given;
}

void
line_refuse(struct record *r)
{
	line_answer(r);
	r->status = STATUS_OK;
	record_fail(r);
}
