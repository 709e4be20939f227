/* From a hostile proposal to a request. Nothing is copied across that was not checked. */
#include "cmd/b-canon/canon.h"

#include "common/base/clock.h"
#include "common/base/path.h"
#include "common/base/text.h"

enum {
	ID_MAX = 128,
	DEFAULT_ID_LENGTH = 8,
	ENV_MAX = 256,
	ARGUMENT_MAX = 128 * KiB - 1
};

static const char *const members[] = { "id", "op", "argv", "dir", "cwd", "env", "stdin", NULL };

/* Many writers of JSON spell an absent member as null. */
static void
drop_nulls(struct json *proposal)
{
	for (const char *const *name = members; *name; name++)
		if (json_is(json_get(proposal, *name), JSON_NULL))
			json_remove(proposal, *name);
}

static bool
check_members(const struct json *proposal)
{
	const char *unknown = json_unknown_key(proposal, members);
	const struct json *id = json_get(proposal, "id"), *op = json_get(proposal, "op");

	if (json_get(proposal, "stamp"))
		return fail(STATUS_INVALID, "the line is a record already, not a proposal");
	if (op && !streq(json_to_text(op), "exec"))
		return fail(STATUS_INVALID, "op must be \"exec\"");
	if (unknown)
		return fail(STATUS_INVALID,
		    "a proposal can't say \"%.32s\"; its members are id, op, argv, "
		    "dir, cwd, env and stdin",
		    unknown);
	if (id && (!json_to_text(id) || id->string.n == 0 || id->string.n > ID_MAX))
		return fail(STATUS_INVALID, "id must be a string of 1 to %d bytes", ID_MAX);
	return true;
}

static bool
take_argv(const struct json *argv, struct json *request)
{
	struct json *out = json_set_new(request, "argv", JSON_ARRAY);

	if (!json_is(argv, JSON_ARRAY) || argv->n == 0)
		return fail(
		    STATUS_INVALID, "argv must be a list of strings, such as [\"make\",\"test\"]");
	for (size_t i = 0; i < argv->n; i++) {
		const char *arg = json_to_name(request->arena, json_item(argv, i));

		if (!arg)
			return fail(
			    STATUS_INVALID, "argv[%zu] must be a string with no NUL in it", i);
		if (strlen(arg) > ARGUMENT_MAX)
			return fail(STATUS_INVALID,
			    "argv[%zu] is over the kernel's 128 KiB; pass it as stdin", i);
		if (i == 0 && !*arg)
			return fail(STATUS_INVALID, "the command's name is empty");
		json_push_text(out, arg);
	}
	return true;
}

static bool
take_folder(const struct json *proposal, const char *member, struct json *request)
{
	const struct json *value = json_get(proposal, member);
	const char *path = json_to_name(request->arena, value);

	if (!value)
		return true;
	if (!path || *path == '/' || path_has_part(path, "..") || strlen(path) >= PATH_MAX)
		return fail(STATUS_INVALID,
		    "%s must be a relative path beneath the workspace, with no \"..\"", member);
	path = path_clean(request->arena, path);
	if (!streq(path, "."))
		json_set_text(request, member, path);
	return true;
}

static bool
take_env(const struct canon *c, const struct json *env, struct json *request)
{
	struct json *out = json_new(request->arena, JSON_OBJECT);
	struct digest d;

	if (env && (env->type != JSON_OBJECT || env->n > ENV_MAX))
		return fail(STATUS_INVALID, "env must be an object of at most %d names and values",
		    ENV_MAX);
	for (size_t i = 0; env && i < env->n; i++) {
		struct str name = env->members[i].key;
		const char *value = json_to_name(request->arena, json_item(env, i));

		if (!text_is_name(name))
			return fail(
			    STATUS_INVALID, "env: \"%.32s\" is not a variable's name", name.p);
		if (!value || name.n + 1 + strlen(value) > ARGUMENT_MAX)
			return fail(STATUS_INVALID,
			    "env: %.32s must be a string under 128 KiB with no NUL in it", name.p);
		if (!blob_put_salted(&c->store, c->stage.secret, "a proposal", str(value), &d))
			return false;
		json_set_digest(out, name.p, d);
	}
	if (out->n)
		json_set(request, "env", out);
	return true;
}

static bool
take_stdin(const struct canon *c, const struct json *value, struct json *request)
{
	struct str input = json_to_bytes(request->arena, value);
	struct digest d;

	if (!value)
		return true;
	if (!input.p)
		return fail(STATUS_INVALID, "stdin must be a string, or {\"base64\":\"...\"}");
	if (!blob_put_salted(&c->store, c->stage.secret, "a proposal", input, &d))
		return false;

	struct json *out = json_set_new(request, "stdin", JSON_OBJECT);
	json_set_digest(out, "sha256", d);
	json_set_int(out, "bytes", (int64_t)input.n);
	json_set_bool(out, "salted", true);
	return true;
}

bool
canon_work(void *canon, struct record *r)
{
	const struct canon *c = canon;
	struct json *proposal = r->json;
	struct json *request = json_new(r->arena, JSON_OBJECT);

	drop_nulls(proposal);
	json_set_text(request, "op", "exec");
	json_set_text(request, "capability", "process.exec");
	if (!check_members(proposal) || !take_argv(json_get(proposal, "argv"), request) ||
	    !take_folder(proposal, "dir", request) || !take_folder(proposal, "cwd", request) ||
	    (json_get(c->context, "from") && !from_take_dir(c, request)) ||
	    !take_env(c, json_get(proposal, "env"), request) ||
	    !take_stdin(c, json_get(proposal, "stdin"), request) ||
	    !section_fits(request, "request"))
		return false;

	struct token nonce = token_new();
	struct json *id = json_get(proposal, "id"), *context = json_copy(r->arena, c->context);

	json_set_text(context, "nonce", nonce.s);
	json_set_text(context, "time", timestamp_now().s);
	r->json = json_new(r->arena, JSON_OBJECT);
	json_set(r->json, "context", context);
	json_set(r->json, "id", id ? id : json_string(r->arena, bytes(nonce.s, DEFAULT_ID_LENGTH)));
	json_set(r->json, "request", request);
	json_set_text(r->json, "status", status_name(STATUS_OK));
	json_set_int(r->json, "v", RECORD_VERSION);
	return true;
}
