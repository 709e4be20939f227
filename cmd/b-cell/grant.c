#include "cmd/b-cell/grant.h"

#include "common/base/path.h"
#include "common/record/cell.h"

static const char *const known[] = { "timeout_ms", "cpu_ms", "memory", "processes", "descriptors",
	"file_size", "stream_size", "seccomp", "network", "layer", "aslr", "hostname", "user",
	"uid", "env", NULL };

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
	int64_t processes =
	    json_to_int(json_get(cell, "processes"), 0) + 1; /* and the cell's init */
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

/* The fixed variables, then the grant's, then those that the policy let the proposal set. */
static bool
read_environment(const struct store *store, const struct record *r, struct grant *g)
{
	const char *const fixed[][2] = { { "PATH", CELL_PATH }, { "HOME", g->home },
		{ "USER", g->user }, { "LOGNAME", g->user }, { "SHELL", "/bin/sh" },
		{ "LANG", "C.UTF-8" }, { "TZ", "UTC" } };
	struct json *env = json_new(r->arena, JSON_OBJECT);

	for (size_t i = 0; i < LEN(fixed); i++)
		json_set_text(env, fixed[i][0], fixed[i][1]);
	if (!add_variables(store, json_at(r->json, "decision.grant.cell.env"), env) ||
	    !add_variables(store, json_at(r->json, "request.env"), env))
		return false;
	g->envp = arena_alloc(r->arena, env->n + 1, sizeof(char *));
	for (size_t i = 0; i < env->n; i++)
		g->envp[i] = arena_printf(r->arena, "%s=%s", env->members[i].key.p,
		    json_to_name(r->arena, json_item(env, i)));
	return true;
}

static void
read_command(const struct record *r, struct grant *g)
{
	const struct json *argv = json_at(r->json, "request.argv");
	const char *cwd = json_to_name(r->arena, json_at(r->json, "request.cwd"));

	g->exe = json_to_name(r->arena, json_at(r->json, "decision.grant.exe"));
	g->cwd = cwd ? cwd : ".";
	g->argv = arena_alloc(r->arena, json_count(argv) + 1, sizeof(char *));
	for (size_t i = 0; i < json_count(argv); i++)
		g->argv[i] = (char *)json_to_name(r->arena, json_item(argv, i));
	/*
	 * The policy read ".." as text, but after a link it leads elsewhere, and a program may look
	 * for its own files beside argv[0].
	 */
	if (g->argv[0] && path_has_part(g->argv[0], ".."))
		g->argv[0] = (char *)g->exe;
}

bool
grant_read(const struct store *store, const struct record *r, struct grant *g)
{
	const struct json *cell = json_at(r->json, "decision.grant.cell");
	const char *unknown = json_unknown_key(cell, known),
	           *input = json_text_at(r->json, "request.stdin.sha256");

	if (unknown)
		return fail(STATUS_UNSEALED,
		    "the grant sets cell.%s, which this b-cell can't enforce; "
		    "use tools of one version",
		    unknown);
	*g = (struct grant){
		.hostname = json_text_at(cell, "hostname"),
		.user = json_text_at(cell, "user"),
		.uid = (uid_t)json_to_int(json_get(cell, "uid"), 0),
		.network = streq(json_text_at(cell, "network"), "host"),
		.compat = streq(json_text_at(cell, "seccomp"), "compat"),
		.copy = streq(json_text_at(cell, "layer"), "copy"),
		.aslr = json_is_true(json_get(cell, "aslr")),
		.timeout_ms = json_to_int(json_get(cell, "timeout_ms"), 0),
		.stream_size = json_to_int(json_get(cell, "stream_size"), 0),
	};
	read_command(r, g);
	if (!g->exe || !g->argv[0] || !g->hostname || !g->user || !g->uid)
		return fail(STATUS_INVALID, "the grant is not complete; use tools of one version");
	g->home = arena_printf(r->arena, "/home/%s", g->user);
	read_limits(cell, g);
	return read_environment(store, r, g) &&
	    (!input || blob_read_salted(store, input, r->arena, &g->input));
}
