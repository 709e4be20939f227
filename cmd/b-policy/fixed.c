/* The grant of a fixed tool: the rule's limits, and nothing that would widen a cell. */
#include "cmd/b-policy/settings.h"
#include "common/base/path.h"

struct json *
own_section(struct json *grant, const char *name)
{
	return json_set(grant, name, json_copy(grant->arena, json_get(grant, name)));
}

static void
narrow_cell(struct json *cell, bool writes)
{
	json_set_text(cell, "network", "none");
	json_set_text(cell, "seccomp", "strict");
	json_set_new(cell, "env", JSON_OBJECT);
	json_set_new(cell, "caches", JSON_OBJECT);
	json_set_new(cell, "tools", JSON_ARRAY);
	json_set_new(cell, "waive", JSON_ARRAY);
	json_set_bool(cell, "host_path", false);
	if (!writes)
		json_set_bool(cell, "read_only", true);
}

/* For a fixed tool `out` is no glob, but the very path. */
static void
narrow_export(struct json *export, const struct question *q)
{
	struct json *out = json_set_new(export, "out", JSON_ARRAY);

	json_set_bool(export, "apply", false);
	json_remove(export, "private");
	if (q->op == OP_WRITE)
		json_push_text(out, q->where.in_project ? q->resource : q->where.on_host);
	if (!q->where.in_project) /* these are paths of the project */
		json_set_new(export, "unprotect", JSON_ARRAY);
}

/* It would not be in the snapshot, and "no such file" would be a lie. */
static bool
is_admitted(const struct json *grant, const char *path)
{
	const struct json *globs = json_at(grant, "admit.exclude");

	for (size_t i = 0; i < json_count(globs); i++) {
		const char *glob = json_to_name(grant->arena, json_item(globs, i));

		if (!streq(path, ".") && glob_covers(glob, path))
			return fail(STATUS_REFUSED, "%s is excluded, by \"%s\"", path, glob);
	}
	return true;
}

bool
grant_fit_to_file(struct json *grant, const struct question *q)
{
	const char *private = json_to_name(grant->arena, json_at(grant, "export.private"));

	if (q->op == OP_WRITE && private && streq(private, q->resource))
		return fail(STATUS_REFUSED,
		    "%.200s is private, and a write's digest is public; let a command write it",
		    private);
	narrow_cell(own_section(grant, "cell"), q->op == OP_WRITE);
	narrow_export(own_section(grant, "export"), q);
	/* An image is needed only if the project is in it. */
	if (q->where.in_project && json_at(grant, "root.workspace"))
		json_remove(own_section(grant, "root"), "writable");
	else
		json_set_new(grant, "root", JSON_OBJECT);
	return !q->where.in_project || is_admitted(grant, q->resource);
}
