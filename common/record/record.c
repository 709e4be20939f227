#include "common/record/record.h"

#include "common/base/text.h"

bool
record_parse(struct record *r)
{
	if (r->line.too_long)
		return fail(
		    STATUS_INVALID, "the line is longer than %d MiB", (int)(LINE_LIMIT / MiB));
	if (str_eq(r->line.text, str("{")) || str_eq(r->line.text, str("[")))
		return fail(STATUS_INVALID,
		    "JSON over several lines; give one object a line, as jq -c does");
	if (!(r->json = json_parse(r->arena, r->line.text)))
		return false;
	if (r->json->type == JSON_ARRAY)
		return fail(
		    STATUS_INVALID, "a JSON array; give one object a line, as jq -c '.[]' does");
	return r->json->type == JSON_OBJECT || fail(STATUS_INVALID, "not a JSON object");
}

void
record_worsen(struct record *r)
{
	AUTO_BUF struct buf reason = { 0 };

	if (error_status() <= r->status)
		return;
	text_escape(&reason, str(error_text()));
	r->status = error_status();
	r->complaint = arena_str(r->arena, buf_str(&reason));
	json_set_text(r->json, "status", status_name(r->status));
	json_set_text(r->json, "reason", r->complaint);
}

void
record_fail(struct record *r)
{
	if (r->status == STATUS_OK)
		record_worsen(r);
}

void
record_replace(struct record *r)
{
	r->json = json_new(r->arena, JSON_OBJECT);
	r->status = STATUS_OK;
	json_set_int(r->json, "v", RECORD_VERSION);
	json_set_digest(json_set_new(r->json, "line", JSON_OBJECT), "sha256",
	    r->line.too_long ? r->line.digest : digest_of(r->line.text));
	record_fail(r);
}

bool
section_fits(const struct json *section, const char *name)
{
	AUTO_BUF struct buf text = { 0 };

	json_write(&text, section);
	return text.n <= SECTION_MAX ||
	    fail(STATUS_INVALID, "the %s is over %d MiB; put long lists in a file", name,
	        (int)(SECTION_MAX / MiB));
}

const char *
workspace_of(struct arena *arena, const struct json *record)
{
	const char *workspace = json_to_name(arena, json_at(record, "context.workspace"));
	const char *dir = json_to_name(arena, json_at(record, "request.dir"));

	return workspace && dir ? arena_printf(arena, "%s/%s", workspace, dir) : workspace;
}
