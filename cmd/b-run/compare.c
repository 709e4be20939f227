/* What a replay did, beside what the original did. */
#include <inttypes.h>

#include "cmd/b-run/replay.h"
#include "common/base/path.h"
#include "common/base/signals.h"

struct json *
item_new(const struct comparison *c, const char *name)
{
	struct json *item = json_set_new(c->items, name, JSON_OBJECT);

	json_set_text(item, "result", "same");
	return item;
}

void
item_differs(struct json *item, const char *name, struct json *then, struct json *now)
{
	struct json *list = json_get(item, "differences");

	list = list ? list : json_set_new(item, "differences", JSON_ARRAY);
	json_set_text(item, "result", "differs");
	json_set_int(item, "count", json_to_int(json_get(item, "count"), 0) + 1);
	if (list->n == DIFFERENCES_LISTED)
		return;

	struct json *difference = json_push(list, json_new(item->arena, JSON_OBJECT));
	json_set_text(difference, "name", name);
	json_set(difference, "original", then ? then : json_new(item->arena, JSON_NULL));
	json_set(difference, "replay", now ? now : json_new(item->arena, JSON_NULL));
}

void
item_unknown(struct json *item, const char *note)
{
	if (streq(json_text_at(item, "result"), "same"))
		json_set_text(item, "result", "unknown");
	json_set_text(item, "note", note);
}

static struct json *
text(struct arena *arena, const char *s)
{
	return json_bytes(arena, str(s));
}

static const char *
ending(struct arena *arena, const struct json *record)
{
	const struct json *run = json_get(record, "run");
	const char *end = json_text_at(run, "end");

	return streq(end, "exit") || streq(end, "signal")
	    ? arena_printf(arena, "%s %" PRId64, end, json_to_int(json_get(run, end), -1))
	    : end;
}

static void
compare_exit(const struct comparison *c)
{
	const char *then = ending(c->arena, c->then), *now = ending(c->arena, c->now);
	struct json *item = item_new(c, "exit");

	if (!streq(then, now))
		item_differs(item, "end", text(c->arena, then), text(c->arena, now));
}

static struct json *
content(struct arena *arena, const char *sha256, int64_t size)
{
	struct json *value = json_new(arena, JSON_OBJECT);

	json_set_text(value, "sha256", sha256);
	json_set_int(value, "bytes", size);
	return value;
}

static struct json *
stream_of(struct arena *arena, const struct json *stream)
{
	return stream ? content(arena, json_text_at(stream, "sha256"),
	                    json_to_int(json_get(stream, "bytes"), 0))
	              : NULL;
}

/* Where two streams part, less any salt: 0 if nowhere, and -1 if either is not at hand. */
static int64_t
first_other_line(const struct comparison *c, const struct json *then, const struct json *now)
{
	AUTO_BUF struct buf old = { 0 }, new = { 0 };
	struct digest d;
	int64_t line = 1;

	if (!original_blob(c->original, json_text_at(then, "sha256"), REPLAY_BLOB_MAX, &old) ||
	    !digest_parse(json_text_at(now, "sha256"), &d) ||
	    !blob_read(&c->original->store, d, &new) || (int64_t)old.n < stream_salt_size(then) ||
	    (int64_t) new.n < stream_salt_size(now))
		return -1;

	struct str a = str_from(buf_str(&old), (size_t)stream_salt_size(then)),
	           b = str_from(buf_str(&new), (size_t)stream_salt_size(now));
	for (size_t i = 0; i < a.n && i < b.n && a.p[i] == b.p[i]; i++)
		line += a.p[i] == '\n';
	return str_eq(a, b) ? 0 : line;
}

static void
compare_stream(const struct comparison *c, const char *name)
{
	const struct json *then = json_get(json_get(c->then, "run"), name),
	                  *now = json_get(json_get(c->now, "run"), name);
	struct json *item = item_new(c, name);

	if ((!then && !now) || streq(json_text_at(then, "sha256"), json_text_at(now, "sha256")))
		return;

	int64_t line = first_other_line(c, then, now);
	if (line == 0)
		return;
	if (line < 0 && (stream_salt_size(then) || stream_salt_size(now)) &&
	    json_to_int(json_get(then, "bytes"), -1) == json_to_int(json_get(now, "bytes"), -1)) {
		item_unknown(item, "its digest is salted, and its bytes are not at hand");
		return;
	}
	item_differs(item, "content", stream_of(c->arena, then), stream_of(c->arena, now));
	if (json_get(then, "detached") || json_get(now, "detached"))
		json_set_text(item, "note", "a reader left before its end");
	else if (line > 0)
		json_set_text(item, "note", arena_printf(c->arena, "from line %" PRId64, line));
}

static struct json *
entry_of(struct arena *arena, const struct entry *e)
{
	struct json *value = entry_has_content(e) ? content(arena, digest_hex(e->sha256).s, e->size)
	                                          : json_new(arena, JSON_OBJECT);

	json_set_text(value, "type", (char[]){ e->type, '\0' });
	return value;
}

static void
list_files(struct json *item, const struct manifest *then, const struct manifest *now)
{
	for (size_t t = 0, n = 0; t < then->n || n < now->n;) {
		int order = t == then->n ? 1
		    : n == now->n        ? -1
		                         : strcmp(then->entries[t].path, now->entries[n].path);
		const char *path = order <= 0 ? then->entries[t].path : now->entries[n].path;
		const struct entry *a = order <= 0 ? &then->entries[t++] : NULL,
		                   *b = order >= 0 ? &now->entries[n++] : NULL;
		bool listed = json_count(json_get(item, "differences")) < DIFFERENCES_LISTED;

		if (!a || !b || !entry_same_content(a, b))
			item_differs(item, path, a && listed ? entry_of(item->arena, a) : NULL,
			    b && listed ? entry_of(item->arena, b) : NULL);
	}
}

/* The signed digest decides. The manifest, if it is at hand, only names the files. */
static void
compare_files(const struct comparison *c, struct json *item, const struct json *summary,
    const struct manifest *now)
{
	AUTO_MANIFEST struct manifest then = { 0 };

	if (streq(json_text_at(summary, "root"), digest_hex(manifest_digest(now, NULL)).s))
		return;
	json_set_text(item, "result", "differs");
	json_set_int(item, "count", 0);
	if (original_manifest(c->original, summary, &then))
		list_files(item, &then, now);
	else
		json_set_text(item, "note", "the original's list of files is not at hand");
}

static bool
load(const struct comparison *c, const char *path, struct manifest *m)
{
	struct summary sum;

	if (!summary_read(json_at(c->now, path), &sum))
		return fail(STATUS_FAILED, "the replay's changes were not kept");
	return digest_eq(sum.root, digest_of(str(""))) ||
	    manifest_load(&c->original->store, &sum, m);
}

/* The original's globs are no grant here: they only choose which files to compare. */
static bool
select_declared(const struct comparison *c, const struct manifest *changes, struct manifest *chosen)
{
	const struct json *globs = json_at(c->then, "decision.grant.export.out");
	AUTO_MANIFEST struct manifest inputs = { 0 }, tree = { 0 };

	if (!load(c, "inputs", &inputs))
		return false;
	manifest_apply(&inputs, changes, &tree);

	bool *wanted = arena_alloc(c->arena, tree.n, sizeof(*wanted));
	for (size_t g = 0; g < json_count(globs); g++) {
		const char *glob = json_to_name(c->arena, json_item(globs, g));

		if (signal_caught())
			return fail(STATUS_FAILED, "cancelled");
		for (size_t i = 0; glob && i < tree.n; i++)
			wanted[i] = wanted[i] || glob_covers(glob, tree.entries[i].path);
	}
	for (size_t i = 0; i < tree.n; i++)
		if (wanted[i])
			manifest_add(chosen, &tree.entries[i]);
	return true;
}

static void
compare_outputs(const struct comparison *c)
{
	const struct json *all = json_at(c->then, "run.outputs"),
	                  *declared = json_get(all, "declared");
	struct json *changes = json_set(c->items, "outputs", item_new(c, "changes"));
	AUTO_MANIFEST struct manifest changed = { 0 }, chosen = { 0 };

	if (!json_is_true(json_at(c->then, "run.started")) &&
	    !json_is_true(json_at(c->now, "run.started")))
		return;
	if (!all || !load(c, "run.outputs", &changed)) {
		item_unknown(changes, all ? error_text() : "the original's changes were not kept");
		return;
	}
	compare_files(c, changes, all, &changed);
	if (!declared)
		return;

	struct json *outputs = item_new(c, "outputs");
	if (select_declared(c, &changed, &chosen))
		compare_files(c, outputs, declared, &chosen);
	else
		item_unknown(outputs, error_text());
}

void
compare_results(const struct comparison *c)
{
	compare_exit(c);
	compare_stream(c, "stdout");
	compare_stream(c, "stderr");
	compare_outputs(c);
}
