/* What a replay was given, beside what the original was. */
#include "cmd/b-run/replay.h"

enum {
	VALUE_SIZE = 128 * KiB + SALT_SIZE /* the kernel passes no longer variable */
};

static bool
equal(const struct json *a, const struct json *b)
{
	return a && b ? digest_eq(digest_of_json(a), digest_of_json(b)) : a == b;
}

static bool
has_members(const struct json *value)
{
	return !value || (value->type == JSON_OBJECT && !json_get(value, "base64"));
}

/* Objects are compared member by member, and all else whole. JSON_DEPTH_MAX bounds the descent. */
static void
walk(struct json *item, struct buf *name, struct json *then, struct json *now)
{
	size_t length = name->n;

	if (!has_members(then) || !has_members(now)) {
		if (!equal(then, now))
			item_differs(item, buf_cstr(name), then, now);
		return;
	}
	for (size_t t = 0, n = 0; t < json_count(then) || n < json_count(now);) {
		int order = t == json_count(then) ? 1
		    : n == json_count(now)
		    ? -1
		    : json_key_order(then->members[t].key, now->members[n].key);

		buf_printf(name, "%s%.128s", length ? "." : "",
		    order <= 0 ? then->members[t].key.p : now->members[n].key.p);
		walk(item, name, order <= 0 ? json_item(then, t++) : NULL,
		    order >= 0 ? json_item(now, n++) : NULL);
		name->n = length;
	}
}

static void
compare_at(const struct comparison *c, struct json *item, const char *shown, const char *path)
{
	AUTO_BUF struct buf name = { 0 };

	buf_puts(&name, shown);
	walk(item, &name, json_at(c->then, path), json_at(c->now, path));
}

/* Two hosts give one value different salts. No value is ever shown. */
static void
compare_variable(const struct comparison *c, struct json *item, const char *name,
    const struct json *then, const struct json *now)
{
	const char *shown = arena_printf(c->arena, "cell.env.%.128s", name);
	struct json *set = json_string(c->arena, str("set"));
	AUTO_BUF struct buf blob = { 0 };
	struct str value;

	if (equal(then, now))
		return;
	if (!then || !now)
		item_differs(item, shown, then ? set : NULL, now ? set : NULL);
	else if (!original_blob(c->original, json_to_text(then), VALUE_SIZE, &blob) ||
	    blob.n < SALT_SIZE ||
	    !blob_read_salted(&c->original->store, json_to_text(now), c->arena, &value))
		item_unknown(item, "the values of the original's variables are not at hand");
	else if (!str_eq(value, str_from(buf_str(&blob), SALT_SIZE)))
		item_differs(item, shown, set, json_string(c->arena, str("another value")));
}

static void
compare_variables(const struct comparison *c, struct json *item)
{
	const struct json *then = json_at(c->then, "decision.grant.cell.env"),
	                  *now = json_at(c->now, "decision.grant.cell.env");

	for (size_t i = 0; json_is(then, JSON_OBJECT) && i < then->n; i++)
		compare_variable(c, item, then->members[i].key.p, json_item(then, i),
		    json_get(now, then->members[i].key.p));
	for (size_t i = 0; i < json_count(now); i++)
		if (!json_get(then, now->members[i].key.p))
			compare_variable(c, item, now->members[i].key.p, NULL, json_item(now, i));
}

static struct json *
without(struct arena *arena, const struct json *object, const char *key)
{
	struct json *copy =
	    json_is(object, JSON_OBJECT) ? json_copy(arena, object) : json_new(arena, JSON_OBJECT);

	json_remove(copy, key);
	return copy;
}

/* The executable is the system's affair, and a replay exports nothing whatever it is granted. */
static struct json *
plain_grant(struct arena *arena, const struct json *record)
{
	struct json *grant = without(arena, json_at(record, "decision.grant"), "export");

	json_remove(grant, "exe");
	json_set(grant, "cell", without(arena, json_get(grant, "cell"), "env"));
	return grant;
}

static void
compare_grants(const struct comparison *c)
{
	struct json *grants = item_new(c, "grants"), *policy = item_new(c, "policy");
	AUTO_BUF struct buf name = { 0 };

	compare_at(c, grants, "verdict", "decision.verdict");
	walk(grants, &name, plain_grant(c->arena, c->then), plain_grant(c->arena, c->now));
	compare_variables(c, grants);
	compare_at(c, policy, "sha256", "decision.policy.sha256");
	compare_at(c, policy, "rule", "decision.rule");
	compare_at(c, item_new(c, "export"), "", "decision.grant.export");
}

static struct json *
runner_of(struct arena *arena, const struct json *record)
{
	return json_string(arena, str(json_at(record, "run.vm") ? "b-vm" : "b-cell"));
}

/* Not the deployment file, whose paths differ from host to host, nor which boot it was. */
static void
compare_runners(const struct comparison *c, struct json *item)
{
	static const char *const parts[] = { "accel", "machine", "kernel", "modules", "root",
		"firmware", "runtime", "qemu.sha256", "host", "memory", "cpus", "disk" };
	struct json *then = runner_of(c->arena, c->then), *now = runner_of(c->arena, c->now);

	/* Between a guest and a cell, every wall would differ in who saw it. */
	if (!equal(then, now)) {
		item_differs(item, "runner", then, now);
		json_set_text(item, "note",
		    json_at(c->then, "run.vm")
		        ? "the original ran in a VM; replay it with --vm"
		        : "the original ran in no VM; replay it without --vm");
		return;
	}
	compare_at(c, item, "walls", "run.isolation.walls");
	for (size_t i = 0; i < LEN(parts); i++)
		compare_at(c, item, arena_printf(c->arena, "vm.%s", parts[i]),
		    arena_printf(c->arena, "run.vm.%s", parts[i]));
}

static void
compare_system(const struct comparison *c)
{
	static const char *const parts[][2] = { { "exe", "run.exe" }, { "", "run.system" },
		{ "image", "inputs.image.root" }, { "caches", "run.caches" },
		{ "terminal", "run.terminal" }, { "seccomp", "run.isolation.seccomp" },
		{ "landlock", "run.isolation.landlock" }, { "layer", "run.isolation.layer" },
		{ "version", "context.version" } };
	struct json *item = item_new(c, "system");

	for (size_t i = 0; i < LEN(parts); i++)
		compare_at(c, item, parts[i][0], parts[i][1]);
	compare_runners(c, item);
}

/* b-admit has seen to it that the source is the same. */
static void
compare_inputs(const struct comparison *c)
{
	struct json *item = item_new(c, "inputs");

	compare_at(c, item, "root", "inputs.root");
	compare_at(c, item, "times", "inputs.times");
	if (json_get(item, "count"))
		json_set_text(item, "note",
		    equal(json_at(c->then, "inputs.root"), json_at(c->now, "inputs.root"))
		        ? "the same files, with other modification times"
		        : "the same source, with another .git");
}

static void
compare_stdin(const struct comparison *c)
{
	struct json *item = item_new(c, "stdin");

	if (!json_at(c->then, "run.stdin") || !json_at(c->now, "run.stdin") ||
	    equal(json_at(c->then, "run.stdin.sha256"), json_at(c->now, "run.stdin.sha256")))
		return;
	compare_at(c, item, "bytes", "run.stdin.bytes");
	if (json_at(c->now, "context.replay.salt"))
		compare_at(c, item, "sha256", "run.stdin.sha256");
	item_unknown(item,
	    json_get(item, "count") ? "yours took its place"
	                            : "yours took its place, and is as long; its salted digest "
	                              "can't be checked");
}

void
compare_conditions(const struct comparison *c)
{
	compare_inputs(c);
	compare_stdin(c);
	compare_grants(c);
	compare_system(c);
}
