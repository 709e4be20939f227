#include "common/runner/order.h"

#include <unistd.h>

#include "common/authority/fixed.h"
#include "common/base/path.h"
#include "common/cell/cell.h"

static const char *const cell_settings[] = { "timeout_ms", "cpu_ms", "cpu_share", "memory",
	"processes", "descriptors", "file_size", "disk", "stream_size", "seccomp", "network",
	"layer", "aslr", "hostname", "user", "uid", "env", "path", "tools", "caches", "host_path",
	"read_only", "proc", "waive", "clock", NULL };
static const char *const root_settings[] = { "image", "workspace", "writable", NULL };

static bool
is_known(const struct json *order, const char *section, const char *const *settings)
{
	const char *unknown = json_unknown_key(json_get(order, section), settings);

	return !unknown ||
	    fail(STATUS_UNSEALED,
	        "the grant sets %s.%s, which this %s can't enforce; use tools of one version",
	        section, unknown, tool_name());
}

static bool
add_variables(const struct store *store, const struct json *digests, struct json *env)
{
	struct str value;

	for (size_t i = 0; i < json_count(digests); i++) {
		if (!blob_read_salted(
		        store, json_to_text(json_item(digests, i)), env->arena, &value))
			return false;
		json_set_text(env, digests->members[i].key.p, value.p);
	}
	return true;
}

/* rustup's programs look for their toolchains in the home directory, which the cell lacks. */
static void
add_tool_variables(const struct json *tools, struct json *env)
{
	for (size_t i = 0; i < json_count(tools); i++) {
		const char *tool = json_to_name(env->arena, json_item(tools, i));

		if (access(arena_printf(env->arena, "%s/settings.toml", tool), F_OK) == 0 &&
		    access(arena_printf(env->arena, "%s/toolchains", tool), F_OK) == 0)
			json_set_text(env, "RUSTUP_HOME", tool);
	}
}

static bool
add_image(const struct snapshots *snapshots, const struct json *image,
    struct snapshot_reader *reader, struct json *order)
{
	struct arena *arena = order->arena;
	const char *tools = json_to_name(arena, json_at(order, "cell.path"));
	const char *path = json_to_name(arena, json_at(image, "env.PATH"));
	struct snapshot snapshot;
	struct summary sum;

	if (!summary_read(image, &sum) || !snapshot_find(snapshots, &sum, &snapshot) ||
	    !snapshot_open(snapshots, &snapshot, reader))
		return false;
	for (size_t i = 0; i < snapshot.n; i++)
		json_push_text(json_get(order, "image"), snapshot.layers[i].s);
	if (json_is(json_get(image, "env"), JSON_OBJECT))
		json_set(order, "env", json_copy(arena, json_get(image, "env")));
	path = path ? path : CELL_PATH;
	json_set_text(json_get(order, "env"), "PATH",
	    tools && *tools ? arena_printf(arena, "%s:%s", tools, path) : path);
	order_find_exe(reader->layers[snapshot.n - 1], path, order);
	return true;
}

/* The policy names a file of the workspace from /workspace, wherever that is mounted. */
static bool
place_workspace(const struct record *r, struct json *order)
{
	const char *at = json_to_name(r->arena, json_at(order, "root.workspace"));
	const char *exe = json_to_name(r->arena, json_get(order, "exe"));

	if (!at)
		at = json_is_true(json_at(order, "cell.host_path"))
		    ? workspace_of(r->arena, r->json)
		    : CELL_WORKSPACE;
	if (!path_may_be_mounted(at))
		return fail(STATUS_INVALID,
		    "--host-path can't put the workspace at %s, which the cell needs; use a folder "
		    "in it",
		    at);
	json_set_text(order, "mount_point", at);
	if (exe && path_within(exe, CELL_WORKSPACE))
		json_set_text(
		    order, "exe", arena_printf(r->arena, "%s%s", at, exe + strlen(CELL_WORKSPACE)));
	return true;
}

static void
order_fixed_tool(const struct record *r, struct json *order)
{
	const char *outside = outside_path(r->arena, r->json);
	const char *words[] = { "b-file", "--root=.", "--", json_text_at(r->json, "request.op") };
	struct json *argv = json_set_new(order, "argv", JSON_ARRAY);

	for (size_t i = 0; i < LEN(words); i++)
		json_push_text(argv, words[i]);
	if (is_fetch(r->json)) {
		json_push(argv, json_at(r->json, "request.method"));
		json_push(argv, json_at(r->json, "request.resource"));
	} else {
		json_push_text(argv, outside ? outside : path_in_inputs(r->arena, r->json));
	}
	json_set_text(order, "exe", CELL_FILE_TOOL);
	json_set_bool(order, "file_tool", true);
}

struct json *
order_make(const struct snapshots *snapshots, const struct record *r, struct snapshot_reader *image)
{
	static const char *const parts[][2] = { { "argv", "request.argv" },
		{ "cwd", "request.cwd" }, { "exe", "decision.grant.exe" },
		{ "cell", "decision.grant.cell" }, { "root", "decision.grant.root" },
		{ "workspace", "context.workspace" } };
	struct json *order = json_new(r->arena, JSON_OBJECT);

	for (size_t i = 0; i < LEN(parts); i++)
		json_set(order, parts[i][0], json_at(r->json, parts[i][1]));
	if (runs_file_tool(r->json))
		order_fixed_tool(r, order);
	json_set_new(order, "image", JSON_ARRAY);
	json_set(json_set_new(order, "env", JSON_OBJECT), "PATH", json_at(order, "cell.path"));
	if (!is_known(order, "cell", cell_settings) || !is_known(order, "root", root_settings) ||
	    !place_workspace(r, order) ||
	    (json_at(order, "root.image") &&
	        !add_image(snapshots, json_at(r->json, "inputs.image"), image, order)))
		return NULL;

	struct json *env = json_get(order, "env");
	add_tool_variables(json_at(order, "cell.tools"), env);
	/* The proposal's come last: the policy has let it set them. */
	return add_variables(snapshots->store, json_at(order, "cell.env"), env) &&
	        add_variables(snapshots->store, json_at(r->json, "request.env"), env)
	    ? order
	    : NULL;
}
