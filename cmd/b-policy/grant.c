/* Adding settings up. Later stages read only the result, never the policy. */
#include <fnmatch.h>
#include <unistd.h>

#include "cmd/b-policy/settings.h"
#include "common/base/path.h"
#include "common/base/text.h"
#include "common/record/record.h"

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

static void
build(const struct policy *p, struct rule *rule, const struct json *flags)
{
	const struct json *layers[] = { p->settings, rule->settings, flags };
	bool sandbox = rule->verdict == VERDICT_SANDBOX;
	struct json *grant = rule->grant = json_new(p->arena, JSON_OBJECT);

	for (const struct setting *s = settings; s->key; s++) {
		struct json *section = json_get(grant, s->section), *sum = preset(p->arena, s);

		for (size_t i = 0; i < LEN(layers); i++) {
			struct json *more = json_get(json_get(layers[i], s->section), s->key);

			sum = more && s->kind == KIND_WORDS ? more : add(sum, more);
		}
		if (!section)
			section = json_set_new(grant, s->section, JSON_OBJECT);
		if (sum)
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
		json_set_text(cell, "network", "none");
		json_set_new(cell, "waive", JSON_ARRAY);
		json_set_new(cell, "caches", JSON_OBJECT); /* which would outlast the run */
	} else {
		/* The host's values override the policy's, but not a flag's. */
		pass_host_variables(json_get(cell, "env"), host_env);
		add(json_get(cell, "env"), json_at(flags, "cell.env"));
	}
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

bool
grants_build(struct policy *p, const struct json *flags)
{
	struct json *tools = json_new(p->arena, JSON_ARRAY);

	add(add(tools, json_at(p->settings, "cell.tools")), json_at(flags, "cell.tools"));
	view_build(p->arena, tools,
	    json_at(p->settings, "root.image") || json_at(flags, "root.image"), &p->view);
	p->view.workspace = json_to_name(p->arena, json_at(p->settings, "root.workspace"));
	for (struct rule *rule = p->rules; rule <= p->rules + p->count; rule++) {
		if (rule->exec_count && !streq(rule->exec[0], "**"))
			rule->path = resolve(p->arena, &p->view, rule->exec[0], ".", NULL);
		if (rule->verdict == VERDICT_DENY)
			continue;
		build(p, rule, flags);
		if (!fits(rule->grant))
			return false;
	}
	return true;
}

bool
grants_hide_values(struct policy *p, const struct store *store, const unsigned char *secret)
{
	for (struct rule *rule = p->rules; rule <= p->rules + p->count; rule++) {
		struct json *env = json_at(rule->grant, "cell.env");
		struct digest d;

		for (size_t i = 0; i < json_count(env); i++) {
			if (!blob_put_salted(store, secret, "a grant",
			        json_to_bytes(p->arena, json_item(env, i)), &d) ||
			    !blob_hold(store, d))
				return false;
			json_set_digest(env, env->members[i].key.p, d);
		}
	}
	return true;
}

/* Add what remains of a glob, for each way in which its start matches the folder. */
static void
rebase(const char *glob, const char *dir, struct json *globs)
{
	for (const char *slash = glob; (slash = strchr(slash + 1, '/'));) {
		const char *start = arena_str(globs->arena, bytes(glob, (size_t)(slash - glob)));
		bool open = slash - glob >= 3 && !strncmp(slash - 3, "/**", 3);

		if (!streq(start, "**") && glob_match(start, dir))
			json_push_text(globs, open ? slash - 2 : slash + 1);
	}
}

bool
grant_narrow(struct json *grant, const char *dir)
{
	struct arena *arena = grant->arena;
	const struct json *given = json_at(grant, "admit.exclude");

	if (!dir || json_count(given) == 0)
		return true;

	struct json *admit = json_set(grant, "admit", json_copy(arena, json_get(grant, "admit")));
	struct json *globs = json_set(admit, "exclude", json_copy(arena, given));
	for (size_t i = 0; i < given->n; i++) {
		const char *glob = json_to_name(arena, json_item(given, i));

		if (glob_covers(glob, dir))
			return fail(STATUS_REFUSED, "dir %s is excluded, by \"%s\"", dir, glob);
		rebase(glob, dir, globs);
	}
	return true;
}
