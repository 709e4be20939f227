#include "cmd/b-cell/grant.h"

#include "common/base/path.h"
#include "common/record/cell.h"

static const char *const known[] = { "timeout_ms", "cpu_ms", "memory", "processes", "descriptors",
	"file_size", "stream_size", "seccomp", "network", "layer", "aslr", "hostname", "user",
	"uid", "env", "cpu_share", "disk", "tools", "caches", "host_path", "read_only", "proc",
	"waive", "path", NULL };

static void
add_limit(struct grant *g, const char *name, int resource, int64_t soft, int64_t hard)
{
	struct limit *limit = &g->limits[g->limit_count];

	if (soft < 0)
		return;
	*limit = (struct limit){ name, resource, { (rlim_t)soft, (rlim_t)hard } };

	struct rlimit ours = limit->value;
	getrlimit(resource, &ours);
	if (ours.rlim_cur < limit->value.rlim_cur)
		limit->value.rlim_cur = ours.rlim_cur;
	if (ours.rlim_max < limit->value.rlim_max)
		limit->value.rlim_max = ours.rlim_max;
	g->limit_count++;
}

static void
read_limits(const struct json *cell, struct grant *g)
{
	int64_t cpu_ms = json_to_int(json_get(cell, "cpu_ms"), -1),
	        cpu = cpu_ms < 0 ? -1 : (cpu_ms + 999) / 1000;
	int64_t processes = json_to_int(json_get(cell, "processes"), 0) + 1; /* and init */
	int64_t descriptors = json_to_int(json_get(cell, "descriptors"), 0);
	int64_t file_size = json_to_int(json_get(cell, "file_size"), -1);

	g->memory = json_to_int(json_get(cell, "memory"), -1);
	add_limit(g, "core_size", RLIMIT_CORE, 0, 0);
	add_limit(g, "cpu_seconds", RLIMIT_CPU, cpu, cpu + 1); /* SIGXCPU, then SIGKILL */
	add_limit(g, "memory", RLIMIT_DATA, g->memory, g->memory);
	add_limit(g, "processes", RLIMIT_NPROC, processes, processes);
	add_limit(g, "descriptors", RLIMIT_NOFILE, descriptors, descriptors);
	add_limit(g, "file_size", RLIMIT_FSIZE, file_size, file_size);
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

struct json *
order_make(const struct store *store, const struct record *r)
{
	static const char *const parts[][2] = { { "argv", "request.argv" },
		{ "cwd", "request.cwd" }, { "exe", "decision.grant.exe" },
		{ "cell", "decision.grant.cell" }, { "workspace", "context.workspace" } };
	struct json *order = json_new(r->arena, JSON_OBJECT),
	            *env = json_set_new(order, "env", JSON_OBJECT);

	for (size_t i = 0; i < LEN(parts); i++)
		json_set(order, parts[i][0], json_at(r->json, parts[i][1]));

	const char *unknown = json_unknown_key(json_get(order, "cell"), known);
	if (unknown) {
		error_set(STATUS_UNSEALED,
		    "the grant sets cell.%s, which this b-cell can't enforce; use tools of one "
		    "version",
		    unknown);
		return NULL;
	}
	/* The proposal's come last: the policy has let it set them. */
	return add_variables(store, json_at(order, "cell.env"), env) &&
	        add_variables(store, json_at(r->json, "request.env"), env)
	    ? order
	    : NULL;
}

static void
read_environment(struct arena *arena, const struct json *given, struct grant *g)
{
	const char *const fixed[][2] = { { "PATH", CELL_PATH }, { "HOME", g->home },
		{ "USER", g->user }, { "LOGNAME", g->user }, { "SHELL", "/bin/sh" },
		{ "LANG", "C.UTF-8" }, { "TZ", "UTC" } };
	struct json *env = json_copy(arena, given);

	for (size_t i = 0; i < LEN(fixed); i++)
		if (!json_get(env, fixed[i][0]))
			json_set_text(env, fixed[i][0], fixed[i][1]);
	g->envp = arena_alloc(arena, env->n + 1, sizeof(char *));
	for (size_t i = 0; i < env->n; i++)
		g->envp[i] = arena_printf(
		    arena, "%s=%s", env->members[i].key.p, json_to_name(arena, json_item(env, i)));
}

static void
read_command(struct arena *arena, const struct json *order, struct grant *g)
{
	const struct json *argv = json_get(order, "argv");
	const char *cwd = json_to_name(arena, json_get(order, "cwd"));

	g->exe = json_to_name(arena, json_get(order, "exe"));
	g->cwd = cwd ? cwd : ".";
	g->argv = arena_alloc(arena, json_count(argv) + 1, sizeof(char *));
	for (size_t i = 0; i < json_count(argv); i++)
		g->argv[i] = (char *)json_to_name(arena, json_item(argv, i));
	/*
	 * The policy read ".." as text, but after a link it leads elsewhere, and a program may look
	 * for its own files beside argv[0].
	 */
	if (g->argv[0] && path_has_part(g->argv[0], ".."))
		g->argv[0] = (char *)g->exe;
}

bool
order_read(struct arena *arena, const struct json *order, struct grant *g)
{
	const struct json *cell = json_get(order, "cell");

	*g = (struct grant){
		.shape.network = streq(json_text_at(cell, "network"), "host"),
		.shape.uid = (uid_t)json_to_int(json_get(cell, "uid"), 0),
		.hostname = json_text_at(cell, "hostname"),
		.user = json_text_at(cell, "user"),
		.compat = streq(json_text_at(cell, "seccomp"), "compat"),
		.aslr = json_is_true(json_get(cell, "aslr")),
		.timeout_ms = json_to_int(json_get(cell, "timeout_ms"), 0),
		.stream_size = json_to_int(json_get(cell, "stream_size"), 0),
		.workspace = json_to_name(arena, json_get(order, "workspace")),
	};
	for (size_t i = 0; i < LEN(g->layers); i++)
		g->layers[i] = json_to_text(json_item(json_get(order, "layers"), i));
	read_command(arena, order, g);
	if (!g->exe || !g->argv[0] || !g->hostname || !g->user || !g->shape.uid)
		return fail(STATUS_INVALID, "the grant is not complete; use tools of one version");
	g->home = arena_printf(arena, "/home/%s", g->user);
	read_limits(cell, g);
	read_environment(arena, json_get(order, "env"), g);
	return true;
}
