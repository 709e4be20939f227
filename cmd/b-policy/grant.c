/* Adding settings up. Later stages read only the result, never the policy. */
#include <fnmatch.h>
#include <unistd.h>

#include "cmd/b-policy/flags.h"
#include "cmd/b-policy/settings.h"
#include "common/base/path.h"
#include "common/base/text.h"
#include "common/record/record.h"
#include "common/secret/vault.h"

bool
names_match(const struct json *globs, const char *name)
{
	for (size_t i = 0; i < json_count(globs); i++)
		if (fnmatch(json_to_text(json_item(globs, i)), name, 0) == 0)
			return true;
	return false;
}

static struct json *
preset(struct arena *arena, const struct setting *s)
{
	if (setting_shape(s) != JSON_NULL)
		return json_new(arena, setting_shape(s));
	return s->preset ? setting_parse(arena, s, s->preset) : NULL;
}

/* A later value replaces an earlier one, but lists and maps add up. */
static struct json *
add(struct json *sum, struct json *more)
{
	if (!more || !sum || (sum->type != JSON_ARRAY && sum->type != JSON_OBJECT))
		return more ? more : sum;
	for (size_t i = 0; i < more->n; i++) {
		if (sum->type == JSON_OBJECT)
			json_set(sum, more->members[i].key.p, json_item(more, i));
		else
			json_push(sum, json_item(more, i));
	}
	return sum;
}

static void
pass_host_variables(struct json *env, const struct json *globs)
{
	for (char **v = environ; *v && json_count(globs); v++) {
		struct str value = str(*v), name;

		if (!str_cut(&value, '=', &name) || !text_is_name(name))
			continue;

		const char *key = arena_str(env->arena, name);
		if (names_match(globs, key))
			json_set_text(env, key, value.p);
	}
}

/* These sections steer b-policy itself. */
static bool
is_granted(const struct setting *s)
{
	return !streq(s->section, "advisor") && !streq(s->section, "tripwire") &&
	    !streq(s->section, "require");
}

/* Most policies have none, and every record would carry them. */
static bool
is_rare_list(const struct setting *s)
{
	return s->kind == KIND_SERVERS ||
	    (streq(s->section, "admit") && (s->kind == KIND_PATHS || s->kind == KIND_DIGESTS) &&
	        !streq(s->key, "exclude"));
}

struct json *
stricter_seal(struct json *earlier, struct json *later)
{
	return !later || streq(json_to_text(earlier), "commit") ? earlier : later;
}

static struct json *
build(const struct policy *p, struct rule *rule, const struct json *flags, bool sandbox)
{
	const struct json *layers[] = { p->settings, rule->settings, flags };
	struct json *grant = json_new(p->arena, JSON_OBJECT);

	for (const struct setting *s = settings; s->key; s++) {
		if (!is_granted(s))
			continue;

		struct json *section = json_get(grant, s->section), *sum = preset(p->arena, s);

		for (size_t i = 0; i < LEN(layers); i++) {
			struct json *more = json_get(json_get(layers[i], s->section), s->key);

			if (streq(s->key, "seal_git"))
				sum = stricter_seal(sum, more);
			else
				sum = more && s->kind == KIND_WORDS ? more : add(sum, more);
		}
		if (!section)
			section = json_set_new(grant, s->section, JSON_OBJECT);
		if (sum && (sum->n || !is_rare_list(s)))
			json_set(section,
			    s->kind == KIND_DURATION ? arena_printf(p->arena, "%s_ms", s->key)
			                             : s->key,
			    sum);
	}

	struct json *cell = json_get(grant, "cell"), *host_env = json_remove(cell, "host_env");
	json_set_text(cell, "path", p->view.path);
	rule->request_env = json_remove(cell, "request_env");
	json_set_bool(json_get(grant, "export"), "allowed", !sandbox);
	if (sandbox) {
		egress_drop(grant);
		json_set_text(cell, "network", "none");
		json_set_new(cell, "waive", JSON_ARRAY);
		json_set_new(cell, "caches", JSON_OBJECT); /* which would outlast the run */
	} else {
		/* The host's values override the policy's, but not a flag's. */
		pass_host_variables(json_get(cell, "env"), host_env);
		add(json_get(cell, "env"), json_at(flags, "cell.env"));
	}
	/* b-ledger begin tells from any one grant whether others may need a witness. */
	if (!p->names_witness)
		json_remove(grant, "ledger");
	return grant;
}

/* As it will be in a record, where each variable's value is a digest. */
static bool
fits(const struct json *grant)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct json *copy = json_copy(&arena, grant);
	struct json *cell = json_set(copy, "cell", json_copy(&arena, json_get(copy, "cell")));
	struct json *env = json_set(cell, "env", json_copy(&arena, json_get(cell, "env")));

	for (size_t i = 0; i < env->n; i++)
		json_set_digest(env, env->members[i].key.p, (struct digest){ { 0 } });
	return section_fits(copy, "grant");
}

/* A flag that took the place of the policy's private output would make that one public. */
static const char *
keeps_private(struct policy *p, struct rule *rule, const struct json *flags)
{
	const char *ours = json_to_name(p->arena, json_at(flags, "export.private")),
	           *its = ours
	    ? json_to_name(p->arena, json_at(build(p, rule, NULL, false), "export.private"))
	    : NULL;

	return its && !streq(its, ours) ? arena_printf(p->arena,
	                                      "the policy keeps %.200s private, and a run has only "
	                                      "one such file; give that to --private",
	                                      its)
	                                : NULL;
}

bool
grants_build(struct policy *p, const struct json *given, bool only_narrow)
{
	const struct json *flags = only_narrow ? NULL : given;
	struct json *tools = json_new(p->arena, JSON_ARRAY);
	bool may_tighten = p->names_labels || json_get(p->settings, "advisor");

	p->names_witness |= json_get(p->settings, "ledger") != NULL;
	add(add(tools, json_at(p->settings, "cell.tools")), json_at(flags, "cell.tools"));
	view_build(p->arena, tools,
	    json_at(p->settings, "root.image") || json_at(flags, "root.image"), &p->view);
	p->view.workspace = json_to_name(p->arena,
	    add(json_at(p->settings, "root.workspace"), json_at(flags, "root.workspace")));
	p->common_grant = build(p, &(struct rule){ .name = NULL }, flags, false);
	for (struct rule *rule = p->rules; rule <= p->rules + p->count; rule++) {
		may_tighten |= rule->verdict == VERDICT_SANDBOX && rule->capabilities;
		if (rule->exec_count && !streq(rule->exec[0], "**"))
			rule->path = resolve(p->arena, &p->view, rule->exec[0], ".", NULL);
		if (rule->verdict == VERDICT_DENY)
			continue;

		rule->refusal = keeps_private(p, rule, flags);

		struct json *grant = build(p, rule, flags, rule->verdict == VERDICT_SANDBOX);
		rule->approval = json_get(grant, "approval");
		if (rule_only_tightens(rule))
			continue;
		rule->grant = grant;
		if (may_tighten && rule->verdict != VERDICT_SANDBOX)
			rule->sandbox_grant = build(p, rule, flags, true);
		if (only_narrow)
			rule->refusal = flags_narrow(rule->grant, given);
		if (only_narrow && rule->sandbox_grant)
			flags_narrow(rule->sandbox_grant, given);
		if (!fits(rule->grant))
			return false;
	}
	return true;
}

static bool
hide_values(struct json *grant, const struct store *store, const unsigned char *secret,
    const struct scrubber *stored)
{
	struct json *env = json_at(grant, "cell.env");
	struct digest d;

	for (size_t i = 0; i < json_count(env); i++) {
		struct str value = json_to_bytes(grant->arena, json_item(env, i));

		if (scrub(stored, arena_str(grant->arena, value), value.n))
			return fail(STATUS_INVALID,
			    "%.60s holds a stored secret's value, which the cell must not get so; "
			    "use --secret",
			    env->members[i].key.p);
		if (!blob_put_salted(store, secret, "a grant", value, &d) || !blob_hold(store, d))
			return false;
		json_set_digest(env, env->members[i].key.p, d);
	}
	return true;
}

bool
grants_hide_values(struct policy *p, const struct store *store, const unsigned char *secret)
{
	struct scrubber stored = { 0 };

	if (!secrets_to_scrubber(&store->state, p->arena, &stored))
		return false;
	for (struct rule *rule = p->rules; rule <= p->rules + p->count; rule++)
		if (!hide_values(rule->grant, store, secret, &stored) ||
		    !hide_values(rule->sandbox_grant, store, secret, &stored))
			return false;
	return true;
}
