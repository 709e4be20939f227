#include "common/store/needs.h"

static const struct {
	const char *where;
	enum need_kind kind;
	enum {
		ONE,
		EACH,  /* member of a list or map */
		STREAM /* an empty one is not stored, and of one that was cut only the start is */
	} shape;
} places[] = {
	{ "decision.policy.sha256", NEED_POLICY, ONE },
	{ "inputs", NEED_SNAPSHOT, ONE },
	{ "inputs.image", NEED_SNAPSHOT, ONE },
	{ "context.from.origin", NEED_ORIGIN, ONE },
	{ "context.from.changes", NEED_EARLIER, EACH },
	{ "inputs.grade.patch", NEED_CHANGES, ONE },
	{ "run.outputs", NEED_CHANGES, ONE },
	{ "run.outputs.declared", NEED_CHANGES, ONE },
	{ "request.env", NEED_VALUE, EACH },
	{ "decision.grant.cell.env", NEED_VALUE, EACH },
	{ "request.stdin.sha256", NEED_VALUE, ONE },
	{ "request.content.sha256", NEED_VALUE, ONE },
	{ "run.stdin", NEED_VALUE, STREAM },
	{ "run.egress.log", NEED_STREAM, ONE },
	{ "run.stdout", NEED_STREAM, STREAM },
	{ "run.stderr", NEED_STREAM, STREAM },
};

static const struct json *
stored_part(const struct json *stream)
{
	const struct json *cut = json_get(stream, "cut");

	return json_to_int(json_get(stream, "bytes"), 0) > 0
	    ? json_get(cut ? cut : stream, "sha256")
	    : NULL;
}

static bool
read_need(const struct json *value, struct need *n)
{
	return value &&
	    (need_is_manifest(n) ? summary_read(value, &n->sum)
	                         : digest_parse(json_to_text(value), &n->sum.root));
}

bool
needs_visit(
    const struct json *record, bool (*visit)(void *context, const struct need *), void *context)
{
	for (size_t p = 0; p < LEN(places); p++) {
		const struct json *value = json_at(record, places[p].where);
		struct need n = { .kind = places[p].kind, .where = places[p].where };
		bool each = places[p].shape == EACH;

		if (places[p].shape == STREAM && json_is_true(json_get(value, "salted")))
			n.kind = NEED_VALUE;
		if (places[p].shape == STREAM)
			value = stored_part(value);
		for (size_t i = 0; i < (each ? json_count(value) : 1); i++)
			if (read_need(each ? json_item(value, i) : value, &n) &&
			    !visit(context, &n))
				return false;
	}
	return true;
}

static const char *const lists[] = {
	[NEED_SNAPSHOT] = "snapshots",
	[NEED_ORIGIN] = "listings",
	[NEED_EARLIER] = "changes",
	[NEED_CHANGES] = "changes",
	[NEED_VALUE] = "blobs",
	[NEED_STREAM] = "blobs",
	[NEED_POLICY] = "policies",
};

static bool
add(void *needs, const struct need *n)
{
	struct json *list = json_get(needs, lists[n->kind]);

	if (need_is_manifest(n))
		summary_write(json_push(list, json_new(list->arena, JSON_OBJECT)), &n->sum);
	else
		json_push_text(list, digest_hex(n->sum.root).s);
	return true;
}

struct json *
needs_of(struct arena *arena, const struct json *record)
{
	struct json *needs = json_new(arena, JSON_OBJECT);

	for (size_t i = 0; i < LEN(lists); i++)
		json_set_new(needs, lists[i], JSON_ARRAY);
	json_set_text(needs, "time", json_text_at(record, "context.time"));
	needs_visit(record, add, needs);
	return needs;
}
