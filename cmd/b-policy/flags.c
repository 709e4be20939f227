#include "cmd/b-policy/flags.h"

#include <inttypes.h>

#include "cmd/b-policy/settings.h"
#include "common/base/path.h"
#include "common/record/flags.h"

#define ONLY_NARROW "flags can only narrow a signed policy"

/* Each changes a grant to suit the flag's value, or returns why it may not. */
typedef const char *narrower(struct json *grant, struct json *value);

static const char *
shorten_timeout(struct json *grant, struct json *value)
{
	int64_t most = json_to_int(json_at(grant, "cell.timeout_ms"), 0);

	if (json_to_int(value, 0) > most)
		return arena_printf(grant->arena,
		    "--timeout is longer than the %" PRId64
		    "%s that the policy gives this, and " ONLY_NARROW "; ask for less",
		    most % 1000 ? most : most / 1000, most % 1000 ? "ms" : "s");
	json_set(json_get(grant, "cell"), "timeout_ms", value);
	return NULL;
}

static const char *
exclude_more(struct json *grant, struct json *value)
{
	for (size_t i = 0; i < value->n; i++)
		json_push(json_at(grant, "admit.exclude"), json_item(value, i));
	return NULL;
}

static const char *
seal_more(struct json *grant, struct json *value)
{
	struct json *admit = json_get(grant, "admit");

	json_set(admit, "seal_git", stricter_seal(json_get(admit, "seal_git"), value));
	return NULL;
}

/* Matching one glob against another would take "a*" to be within "a?", so only plain parts are. */
static bool
is_within(struct arena *arena, const char *inner, const char *outer)
{
	size_t plain = strcspn(inner, "*?[\\");

	if (inner[plain])
		while (plain > 0 && inner[plain] != '/')
			plain--;
	return streq(outer, ".") || streq(outer, "**") || path_within(inner, outer) ||
	    (plain > 0 && !streq(inner, ".") &&
	        glob_covers(outer, arena_str(arena, bytes(inner, plain))));
}

static bool
is_exported(const struct json *export, const char *glob)
{
	const struct json *out = json_get(export, "out");

	for (size_t i = 0; i < json_count(out); i++)
		if (is_within(export->arena, glob, json_to_name(export->arena, json_item(out, i))))
			return true;
	return json_is_true(json_get(export, "apply"));
}

static const char *
export_less(struct json *grant, struct json *value)
{
	struct json *export = json_get(grant, "export");

	for (size_t i = 0; i < value->n; i++) {
		const char *glob = json_to_name(grant->arena, json_item(value, i));

		if (!is_exported(export, glob))
			return arena_printf(grant->arena,
			    "--out %.200s is not within what the policy exports for this, "
			    "and " ONLY_NARROW "; \"b-policy explain\" shows what is",
			    glob);
	}
	json_set(export, "out", value);
	json_set_bool(export, "apply", false);
	return NULL;
}

static const char *
same_private(struct json *grant, struct json *value)
{
	struct arena *a = grant->arena;

	return streq(json_to_name(a, json_at(grant, "export.private")), json_to_name(a, value))
	    ? NULL
	    : "--private is not the policy's export.private for this, and " ONLY_NARROW;
}

/* A flag with no narrower is refused under a signed policy. */
static const struct meaning {
	int flag;
	char separator; /* of a map's key from its value */
	const char *section, *key, *value;
	narrower *narrow;
} meanings[] = {
	{ FLAG_TIMEOUT, 0, "cell", "timeout", .narrow = shorten_timeout },
	{ FLAG_ENV, '=', "cell", "env", .value = NULL },
	{ FLAG_ENV, 0, "cell", "host_env", .value = NULL },
	{ FLAG_TOOL, 0, "cell", "tools", .value = NULL },
	{ FLAG_CACHE, ':', "cell", "caches", .value = NULL },
	{ FLAG_HOST_PATH, 0, "cell", "host_path", .value = "true" },
	{ FLAG_ALLOW_NET, 0, "cell", "network", .value = "host" },
	{ FLAG_ALLOW_HOST, 0, "egress", "hosts", .value = NULL },
	{ FLAG_ALLOW_INTERNAL, 0, "egress", "hosts", .value = NULL },
	{ FLAG_SECRET, 0, "egress", "secrets", .value = NULL },
	{ FLAG_MCP, 0, "egress", "mcp", .value = NULL },
	{ FLAG_ROOT, 0, "root", "image", .value = NULL },
	{ FLAG_ROOT_WORKSPACE, 0, "root", "workspace", .value = NULL },
	{ FLAG_ROOT_WRITABLE, 0, "root", "writable", .value = "true" },
	{ FLAG_CLOCK, 0, "cell", "clock", .value = NULL },
	{ FLAG_MTIME, 0, "admit", "mtime", .value = NULL },
	{ FLAG_SEAL_GIT, 0, "admit", "seal_git", "history", seal_more },
	{ FLAG_EXCLUDE, 0, "admit", "exclude", .narrow = exclude_more },
	{ FLAG_OUT, 0, "export", "out", .narrow = export_less },
	{ FLAG_APPLY, 0, "export", "apply", .value = "true" },
	{ FLAG_PRIVATE, 0, "export", "private", .narrow = same_private },
};

static void
mark_internal(const struct json *hosts)
{
	struct json *last = json_item(hosts, json_count(hosts) - 1);

	json_set_bool(last, "internal", true);
	json_set_text(last, "rule", "--allow-internal");
}

static void
note_name(struct json *names, const struct flag *flag, const char *text)
{
	const char *name = flag->id == FLAG_ENV && text
	    ? arena_printf(names->arena, "--env=%.*s", (int)strcspn(text, "="), text)
	    : arena_printf(names->arena, "--%s", flag->name);

	if (!json_has_text(names, name))
		json_push_text(names, name);
}

bool
flag_take(struct given *given, const struct flag *flag, const char *text)
{
	for (const struct meaning *m = meanings; m < meanings + LEN(meanings); m++) {
		struct str value = str(text ? text : m->value ? m->value : ""), name = str("");

		if (flag->id != m->flag || (m->separator && !str_cut(&value, m->separator, &name)))
			continue;
		if (flag->id == FLAG_PRIVATE && json_at(given->settings, "export.private"))
			return fail(
			    STATUS_INVALID, "a run has only one private output; name it once");
		if (!m->narrow && !given->widening)
			given->widening = flag->name;
		if (!setting_put(given->settings, setting_find(m->section, m->key),
		        arena_str(given->settings->arena, name), value.p))
			return false;
		note_name(given->names, flag, text);
		if (flag->id == FLAG_ALLOW_INTERNAL)
			mark_internal(json_at(given->settings, "egress.hosts"));
		return true;
	}
	return fail(STATUS_INVALID, "\"%.60s\" is not NAME:PATH, such as npm:~/.npm", text);
}

bool
flags_can_narrow(const struct given *given)
{
	return !given->widening ||
	    fail(STATUS_REFUSED,
	        "--%s is refused, since " ONLY_NARROW
	        "; put the setting in the policy, and sign it",
	        given->widening);
}

const char *
flags_narrow(struct json *grant, const struct json *set)
{
	const char *refusal = NULL;

	for (const struct meaning *m = meanings; !refusal && m < meanings + LEN(meanings); m++) {
		struct json *value = json_get(json_get(set, m->section), m->key);

		if (value && m->narrow)
			refusal = m->narrow(grant, value);
	}
	return refusal;
}
