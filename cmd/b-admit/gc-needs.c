#include "cmd/b-admit/gc.h"

static void
add_summary(struct json *list, const struct json *section)
{
	struct summary sum;

	if (summary_read(section, &sum))
		summary_write(json_push(list, json_new(list->arena, JSON_OBJECT)), &sum);
}

static void
add_digest(struct json *list, const struct json *value)
{
	struct digest d;

	if (digest_parse(json_to_text(value), &d))
		json_push_text(list, digest_hex(d).s);
}

static void
add_values(struct json *list, const struct json *env)
{
	for (size_t i = 0; i < json_count(env); i++)
		add_digest(list, json_item(env, i));
}

/* An empty stream is not stored, and of one that was cut only the start is. */
static void
add_stream(struct json *list, const struct json *stream)
{
	const struct json *cut = json_get(stream, "cut");

	if (json_to_int(json_get(stream, "bytes"), 0) > 0)
		add_digest(list, json_get(cut ? cut : stream, "sha256"));
}

struct json *
needs_of(struct arena *arena, const struct json *record)
{
	struct json *needs = json_new(arena, JSON_OBJECT);
	struct json *snapshots = json_set_new(needs, "snapshots", JSON_ARRAY);
	struct json *changes = json_set_new(needs, "changes", JSON_ARRAY);
	struct json *blobs = json_set_new(needs, "blobs", JSON_ARRAY);
	const struct json *earlier = json_at(record, "context.from.changes");

	json_set_text(needs, "time", json_text_at(record, "context.time"));
	add_summary(snapshots, json_at(record, "inputs"));
	add_summary(snapshots, json_at(record, "inputs.image"));
	add_summary(
	    json_set_new(needs, "listings", JSON_ARRAY), json_at(record, "context.from.origin"));
	for (size_t i = 0; i < json_count(earlier); i++)
		add_summary(changes, json_item(earlier, i));
	add_summary(changes, json_at(record, "run.outputs"));
	add_summary(changes, json_at(record, "run.outputs.declared"));
	add_values(blobs, json_at(record, "request.env"));
	add_values(blobs, json_at(record, "decision.grant.cell.env"));
	add_digest(blobs, json_at(record, "request.stdin.sha256"));
	add_stream(blobs, json_at(record, "run.stdin"));
	add_stream(blobs, json_at(record, "run.stdout"));
	add_stream(blobs, json_at(record, "run.stderr"));
	return needs;
}
