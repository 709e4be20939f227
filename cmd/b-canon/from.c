/* context.from: all that later stages need to know of the steps before this one. */
#include "cmd/b-canon/canon.h"
#include "common/receipt/receipt.h"
#include "common/store/manifest.h"

enum {
	STEPS_MAX = 1000
};

static struct json *
summary_of(struct arena *arena, const struct json *section)
{
	struct json *copy = json_new(arena, JSON_OBJECT);
	struct summary sum;

	if (summary_read(section, &sum))
		summary_write(copy, &sum);
	return copy;
}

static void
carry(struct json *from, const char *key, struct json *value)
{
	if (value)
		json_set(from, key, value);
}

/* An export of this step brings back every step's changes, if every step's verdict allows. */
static void
note_history(struct json *from, const struct json *record)
{
	struct arena *arena = from->arena;
	const struct json *before = json_at(record, "context.from"),
	                  *outputs = json_at(record, "run.outputs");
	struct json *changes = json_set(from, "changes",
	    before ? json_copy(arena, json_get(before, "changes")) : json_new(arena, JSON_ARRAY));

	if (!streq(json_text_at(outputs, "root"), digest_hex(digest_of(str(""))).s))
		json_push(changes, json_set(from, "outputs", summary_of(arena, outputs)));
	json_set(from, "origin", before ? json_get(before, "origin") : json_get(from, "inputs"));
	json_set_bool(from, "directory", inputs_from_directory(record));
	json_set_bool(from, "exportable",
	    json_is_true(json_at(record, "decision.grant.export.allowed")) &&
	        (!before || json_is_true(json_get(before, "exportable"))));
}

bool
from_read(struct canon *c, const char *path)
{
	static struct trust trust;
	struct arena *arena = c->context->arena;
	struct receipt r;

	if (!trust_this_host(&trust) || !receipt_load(arena, path, &trust, &r))
		return fail_wrap(error_status(), "--from");
	if (!json_text_at(r.record, "run.outputs.tree"))
		return fail(STATUS_INVALID,
		    "--from: %s holds no tree: nothing ran, or its changes were not kept", path);
	if (json_count(json_at(r.record, "context.from.changes")) >= STEPS_MAX)
		return fail(STATUS_INVALID,
		    "--from: %s follows %d steps that changed the tree; export it, and begin anew",
		    path, STEPS_MAX);

	struct json *from = json_set_new(c->context, "from", JSON_OBJECT);
	json_set_digest(from, "receipt", r.digest);
	json_set_text(from, "status", status_name(r.status));
	json_set(from, "tree", json_at(r.record, "run.outputs.tree"));
	json_set(from, "inputs", summary_of(arena, json_get(r.record, "inputs")));
	carry(from, "excluded", json_at(r.record, "inputs.excluded"));
	note_history(from, r.record);
	carry(c->context, "workspace", json_at(r.record, "context.workspace"));
	c->from_dir = json_to_name(arena, json_at(r.record, "request.dir"));
	return true;
}

bool
from_take_dir(const struct canon *c, struct json *request)
{
	const char *dir = json_to_name(request->arena, json_get(request, "dir"));

	if (dir && !streq(dir, c->from_dir))
		return fail(STATUS_INVALID,
		    "with --from the earlier tree is taken whole; say cwd in place of dir");
	if (c->from_dir)
		json_set_text(request, "dir", c->from_dir);
	return true;
}
