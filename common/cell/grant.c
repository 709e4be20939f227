#include "common/cell/grant.h"

#include "common/base/error.h"
#include "common/base/path.h"
#include "common/cell/cgroup.h"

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
read_limits(const struct json *cell, unsigned cgroup, struct grant *g)
{
	int64_t descriptors = json_to_int(json_get(cell, "descriptors"), 0);
	int64_t file_size = json_to_int(json_get(cell, "file_size"), -1);

	g->timeout_ms = json_to_int(json_get(cell, "timeout_ms"), 0);
	g->cpu_ms = json_to_int(json_get(cell, "cpu_ms"), -1);
	g->cpu_share = json_to_int(json_get(cell, "cpu_share"), -1);
	g->memory = json_to_int(json_get(cell, "memory"), -1);
	g->processes = json_to_int(json_get(cell, "processes"), 0);
	g->disk = json_to_int(json_get(cell, "disk"), -1);
	g->stream_size = json_to_int(json_get(cell, "stream_size"), 0);
	if (is_waived(g, WALL_LIMITS))
		return;

	int64_t cpu = g->cpu_ms < 0 ? -1 : (g->cpu_ms + 999) / 1000;
	add_limit(g, "core_size", RLIMIT_CORE, 0, 0);
	add_limit(g, "cpu_seconds", RLIMIT_CPU, cpu, cpu + 1); /* SIGXCPU, then SIGKILL */
	add_limit(g, "memory", RLIMIT_DATA, cgroup & CGROUP_MEMORY ? -1 : g->memory, g->memory);
	/* One more for init; and another if a cgroup counts too, so that it sees the refusal. */
	int64_t processes = g->processes + (cgroup & CGROUP_PIDS ? 2 : 1);
	add_limit(g, "processes", RLIMIT_NPROC, processes, processes);
	add_limit(g, "descriptors", RLIMIT_NOFILE, descriptors, descriptors);
	add_limit(g, "file_size", RLIMIT_FSIZE, file_size, file_size);
}

static void
read_environment(struct arena *arena, const struct json *given, struct grant *g)
{
	const char *const fixed[][2] = { { "PATH", CELL_PATH }, { "HOME", g->home },
		{ "USER", g->user }, { "LOGNAME", g->user }, { "SHELL", "/bin/sh" },
		{ "LANG", "C.UTF-8" }, { "TZ", "UTC" } };
	struct json *env = json_copy(arena, given);

	if (g->terminal && !json_get(env, "TERM"))
		json_set_text(env, "TERM", "xterm-256color");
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

static void
read_mounts(struct arena *arena, const struct json *order, struct grant *g)
{
	g->workspace = json_to_name(arena, json_get(order, "workspace"));
	g->mount_point = json_to_name(arena, json_get(order, "mount_point"));
	for (size_t i = 0; i < LEN(g->layers); i++) {
		g->layers[i] = json_to_text(json_item(json_get(order, "layers"), i));
		g->image[i] = json_to_text(json_item(json_get(order, "image"), i));
	}
	g->writable_root = g->image[0] && json_is_true(json_at(order, "root.writable"));
	g->read_only = json_is_true(json_at(order, "cell.read_only"));
	g->file_tool = json_is_true(json_get(order, "file_tool"));
	g->proc = json_is_true(json_at(order, "cell.proc"));
	g->tools = json_at(order, "cell.tools");
	g->caches = json_at(order, "cell.caches");
	g->broker = json_get(order, "broker");
	g->clock = json_to_name(arena, json_get(order, "clock"));
	g->lures = json_get(order, "lures");
}

bool
grant_read(struct arena *arena, const struct json *order, struct grant *g)
{
	const struct json *cell = json_get(order, "cell");

	*g = (struct grant){
		.hostname = json_text_at(cell, "hostname"),
		.compat = streq(json_text_at(cell, "seccomp"), "compat"),
		.aslr = json_is_true(json_get(cell, "aslr")),
		.terminal = json_is_true(json_get(order, "terminal")),
		.lent = json_get(order, "lent"),
		.kvm = json_is_true(json_get(order, "kvm")),
	};
	for (enum wall wall = 0; wall < WALL_COUNT; wall++)
		g->waived |= (unsigned)json_has_text(json_get(cell, "waive"), wall_names[wall])
		    << wall;
	read_command(arena, order, g);
	read_mounts(arena, order, g);
	g->user = g->writable_root ? "root" : json_text_at(cell, "user");
	g->shape = (struct shape){
		.network =
		    streq(json_text_at(cell, "network"), "host") || is_waived(g, WALL_NET_NS),
		.uid = g->writable_root ? 0 : (uid_t)json_to_int(json_get(cell, "uid"), CELL_UID),
		.bespoke = g->waived || g->image[0] || !g->proc || json_count(g->tools) ||
		    json_count(g->caches) || g->lent,
	};
	if (!g->exe || !g->argv[0] || !g->hostname || !g->user || !g->mount_point ||
	    !json_is(json_get(order, "env"), JSON_OBJECT))
		return fail(STATUS_INVALID, "the grant is not complete; use tools of one version");
	g->home = g->writable_root ? "/root" : arena_printf(arena, "/home/%s", g->user);
	read_limits(cell, (unsigned)json_to_int(json_get(order, "cgroup"), 0), g);
	read_environment(arena, json_get(order, "env"), g);
	return true;
}
