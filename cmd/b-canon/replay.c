/* From a receipt to a proposal, and to context.replay, which says where its inputs are. */
#include <errno.h>
#include <stdlib.h>

#include "cmd/b-canon/canon.h"
#include "common/base/text.h"

enum {
	REPLAY_VALUES_MAX = LINE_LIMIT /* no proposal could have held more */
};

static const char *const salted[] = { "stdin", "content" };

/* All but the values, so that a member which no proposal may have is refused as in any other. */
static struct str
proposal_of(struct arena *arena, const struct json *request)
{
	struct json *proposal = json_copy(arena, request);
	AUTO_BUF struct buf line = { 0 };

	json_remove(proposal, "capability");
	json_remove(proposal, "also");
	json_remove(proposal, "env");
	json_remove(proposal, "stdin");
	json_remove(proposal, "content");
	json_write(&line, proposal);
	return str(arena_str(arena, buf_str(&line)));
}

static bool
note_inputs(const struct original *o, struct json *replay)
{
	struct json *inputs = json_set_new(replay, "inputs", JSON_OBJECT),
	            *excluded = json_at(o->record, "inputs.excluded");
	struct summary sum;
	struct digest source;

	if (!summary_read(json_get(o->record, "inputs"), &sum) ||
	    !digest_parse(json_text_at(o->record, "inputs.source"), &source))
		return fail(STATUS_INVALID, "%s names no inputs", o->path);
	summary_write(inputs, &sum);
	json_set_digest(inputs, "source", source);
	if (json_count(excluded))
		json_set(inputs, "excluded", excluded);
	return true;
}

/* The start of a stream that was cut has its salt, with which the runner's can be compared. */
static bool
note_salt(const struct canon *c, const struct json *stream, struct json *replay)
{
	AUTO_BUF struct buf start = { 0 };
	struct digest d;

	if (!original_blob(
	        &c->original, json_text_at(stream, "cut.sha256"), REPLAY_BLOB_MAX, &start) ||
	    start.n < SALT_SIZE)
		return true;
	if (!blob_put_private(&c->store, bytes(start.p, SALT_SIZE), &d))
		return false;
	json_set_digest(replay, "salt", d);
	return true;
}

/* What was piped in is no part of the request. If it is not at hand, the runner's own is used. */
static bool
note_stdin(const struct canon *c, struct json *replay)
{
	const struct json *then = json_at(c->original.record, "run.stdin");
	AUTO_BUF struct buf blob = { 0 };
	struct digest d = digest_of(str(""));

	if (json_at(c->original.record, "request.stdin"))
		return true;
	if (json_to_int(json_get(then, "bytes"), 0) > 0) {
		if (!original_blob(
		        &c->original, json_text_at(then, "sha256"), REPLAY_BLOB_MAX, &blob) ||
		    blob.n <= SALT_SIZE)
			return note_salt(c, then, replay);
		if (!blob_put_private(&c->store, buf_str(&blob), &d))
			return false;
	}

	struct json *input = json_set_new(replay, "stdin", JSON_OBJECT);
	json_set_digest(input, "sha256", d);
	json_set_int(input, "bytes", blob.n ? (int64_t)blob.n - SALT_SIZE : 0);
	if (blob.n)
		json_set_bool(input, "salted", true);
	return true;
}

bool
replay_read(struct canon *c, bool from_workspace)
{
	struct arena *arena = c->context->arena;
	struct original *o = &c->original;
	char path[PATH_MAX];

	if (!original_open(o, arena))
		return fail_wrap(error_status(), "--replay");

	struct json *replay = json_set_new(c->context, "replay", JSON_OBJECT);
	json_set_digest(replay, "receipt", o->digest);
	json_set_bool(replay, "own", o->own);
	json_set_bool(replay, "workspace", from_workspace);
	if (json_at(o->record, "decision.grant.export.private"))
		json_set(replay, "private", json_at(o->record, "decision.grant.export.private"));
	if (o->bundle.open && o->bundle.inputs) {
		if (!realpath(o->path, path))
			return fail(STATUS_INVALID, "%s: %s", o->path, strerror(errno));
		json_set_text(replay, "bundle", path);
	}
	/* With no task, the same request on the same source would count as another try at it. */
	if (json_is(json_get(c->context, "task"), JSON_NULL))
		json_set_text(
		    c->context, "task", arena_printf(arena, "replay:%s", digest_hex(o->digest).s));
	c->stage.filter.only_line = proposal_of(arena, json_get(o->record, "request"));
	return note_inputs(o, replay) && note_stdin(c, replay);
}

/* Set a member to the value whose salted digest this is. */
static bool
reveal(
    const struct canon *c, const struct json *hex, int64_t *room, struct json *to, const char *name)
{
	AUTO_BUF struct buf blob = { 0 };
	struct digest d;

	if (!original_blob(&c->original, json_to_text(hex), *room + SALT_SIZE, &blob))
		return fail(error_status(),
		    "can't replay without the request's value of %.60s: %s; replay a bundle made "
		    "with --inputs",
		    name, arena_str(to->arena, str(error_text())));
	if (blob.n < SALT_SIZE)
		return fail(STATUS_INVALID, "the request's value of %.60s has no salt", name);
	*room -= (int64_t)blob.n - SALT_SIZE;
	json_set(to, name, json_bytes(to->arena, str_from(buf_str(&blob), SALT_SIZE)));
	return blob_put_private(&c->store, buf_str(&blob), &d);
}

bool
replay_fill(const struct canon *c, struct json *proposal)
{
	const struct json *request = json_get(c->original.record, "request"),
	                  *env = json_get(request, "env");
	struct json *values = env ? json_set_new(proposal, "env", JSON_OBJECT) : NULL;
	int64_t room = REPLAY_VALUES_MAX;

	if (env && (env->type != JSON_OBJECT || env->n > ENV_MAX))
		return fail(STATUS_INVALID, "env must be an object of at most %d names and values",
		    ENV_MAX);
	for (size_t i = 0; env && i < env->n; i++) {
		struct str name = env->members[i].key;

		if (!text_is_name(name))
			return fail(
			    STATUS_INVALID, "env: \"%.32s\" is not a variable's name", name.p);
		if (!reveal(c, json_item(env, i), &room, values, name.p))
			return false;
	}
	for (size_t i = 0; i < LEN(salted); i++) {
		const struct json *hex = json_get(json_get(request, salted[i]), "sha256");

		if (hex && !reveal(c, hex, &room, proposal, salted[i]))
			return false;
	}
	return true;
}

/* Capabilities are worked out anew: another host or version may well have found others. */
static struct digest
digest_as_proposed(struct arena *arena, const struct json *request)
{
	struct json *copy = json_copy(arena, request);

	if (term_find(&capability_terms, json_text_at(copy, "capability")) >= 0)
		json_remove(copy, "capability");
	json_remove(copy, "also");
	return digest_of_json(copy);
}

bool
replay_settle(const struct canon *c, struct json *request)
{
	struct arena *arena = request->arena;
	const struct json *then = json_get(c->original.record, "request");
	struct json *env = json_get(request, "env");

	if (env)
		json_set(request, "env", json_get(then, "env"));
	for (size_t i = 0; i < LEN(salted); i++)
		if (json_get(request, salted[i]))
			json_set(json_get(request, salted[i]), "sha256",
			    json_get(json_get(then, salted[i]), "sha256"));
	return digest_eq(digest_as_proposed(arena, request), digest_as_proposed(arena, then)) ||
	    fail(STATUS_INVALID, "the receipt's request is not one that b-canon would make");
}
