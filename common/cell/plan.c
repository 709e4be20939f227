#include "common/cell/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/authority/fixed.h"
#include "common/base/dir.h"
#include "common/base/error.h"
#include "common/base/path.h"
#include "common/base/self.h"
#include "common/cell/caches.h"
#include "common/record/cell.h"

#define EMPTY_FILE "/etc/fstab"

/* The host's own, where it has them. A link stays a link. */
static const char *const system_paths[] = { "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
	"/libx32", "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf",
	"/etc/maven/m2.conf", "/etc/maven/logging", "/etc/pki/ca-trust", "/etc/pki/tls/certs",
	"/etc/pki/tls/cert.pem" };

/* What compilers and interpreters need from /etc. None of it names a user or holds a secret. */
static const char *const etc_globs[] = { "alternatives", "ld.so.cache", "ld.so.conf*", "ld-musl-*",
	"services", "protocols", "mime.types", "os-release", "java", "java-*", "R", "fonts",
	"groff", "fpc*.cfg", "gnucobol", "crypto-policies" };

static const struct plan_step skeleton[] = {
	{ PLAN_DIRECTORY, "/dev", .source = NULL },
	{ PLAN_DIRECTORY, "/etc", .source = NULL },
	{ PLAN_DIRECTORY, "/home", .source = NULL },
	{ PLAN_DIRECTORY, "/var", .source = NULL },
	{ PLAN_DIRECTORY, EMPTY_DIRECTORY, .source = NULL },
	{ PLAN_FILE, EMPTY_FILE, .source = "" },
	{ PLAN_FILE, "/etc/nsswitch.conf",
	    .source = "passwd: files\ngroup: files\nhosts: files dns\n" },
	{ PLAN_LINK, "/etc/mtab", .source = "/proc/self/mounts" },
	{ PLAN_PRIVATE, "/tmp", .source = NULL },
	{ PLAN_PRIVATE, "/var/tmp", .source = NULL },
	{ PLAN_PRIVATE, "/dev/shm", .source = NULL },
	{ PLAN_PROC, "/proc", .source = NULL },
	{ PLAN_HIDE, "/proc/cmdline", .source = EMPTY_FILE },
	{ PLAN_HIDE, "/proc/keys", .source = EMPTY_FILE },
	{ PLAN_DEVICE, "/dev/null", .source = "/dev/null" },
	{ PLAN_DEVICE, "/dev/zero", .source = "/dev/zero" },
	{ PLAN_DEVICE, "/dev/full", .source = "/dev/full" },
	{ PLAN_DEVICE, "/dev/random", .source = "/dev/random" },
	{ PLAN_DEVICE, "/dev/urandom", .source = "/dev/urandom" },
	{ PLAN_DEVICE, "/dev/tty", .source = "/dev/tty" },
	{ PLAN_TERMINALS, "/dev/pts", .source = NULL },
	{ PLAN_LINK, "/dev/ptmx", .source = "pts/ptmx" },
	{ PLAN_LINK, "/dev/fd", .source = "/proc/self/fd" },
	{ PLAN_LINK, "/dev/stdin", .source = "/proc/self/fd/0" },
	{ PLAN_LINK, "/dev/stdout", .source = "/proc/self/fd/1" },
	{ PLAN_LINK, "/dev/stderr", .source = "/proc/self/fd/2" },
};

static void
add(struct plan *p, enum step_kind kind, const char *path, const char *source)
{
	if (p->n == p->cap) {
		struct plan_step *steps =
		    arena_alloc(p->arena, p->cap = 2 * p->n + 64, sizeof(*steps));

		p->steps = p->n ? memcpy(steps, p->steps, p->n * sizeof(*steps)) : steps;
	}
	p->steps[p->n++] = (struct plan_step){ kind, path, source, 0 };
}

static void
add_parents(struct plan *p, const char *path)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		const char *parent = arena_str(p->arena, bytes(path, (size_t)(slash - path)));
		size_t i = 0;

		while (i < p->n && !streq(p->steps[i].path, parent))
			i++;
		if (i == p->n)
			add(p, PLAN_DIRECTORY, parent, NULL);
	}
}

static void
share(struct plan *p, const char *path)
{
	char target[PATH_MAX];
	struct stat st;

	if (lstat(path, &st) < 0)
		return;
	add_parents(p, path);
	if (store_get_note(AT_FDCWD, path, target, sizeof(target)))
		add(p, PLAN_LINK, path, arena_str(p->arena, str(target)));
	else if (S_ISDIR(st.st_mode) || S_ISREG(st.st_mode))
		add(p, S_ISDIR(st.st_mode) ? PLAN_HOST_DIRECTORY : PLAN_HOST_FILE, path, path);
}

static int
name_order(const void *a, const void *b)
{
	return strcmp(((const struct plan_step *)a)->path, ((const struct plan_step *)b)->path);
}

static void
share_etc(struct plan *p)
{
	AUTO_CLOSEDIR DIR *etc = dir_open(AT_FDCWD, "/etc");
	size_t first = p->n;

	for (const char *name; etc && (name = dir_next(etc));)
		for (size_t i = 0; i < LEN(etc_globs); i++)
			if (*name == *etc_globs[i] && fnmatch(etc_globs[i], name, 0) == 0)
				share(p, arena_printf(p->arena, "/etc/%s", name));
	qsort(p->steps + first, p->n - first, sizeof(*p->steps), name_order);
}

/* Cover a private place if it happens to lie in a shared one, as /usr/src/app does. */
static void
hide(struct plan *p, const char *path, bool unless_asked_for)
{
	char real[PATH_MAX];
	struct stat st;

	if (!path || !realpath(path, real) || stat(real, &st) < 0)
		return;
	for (size_t i = 0, n = p->n; i < n; i++) {
		struct plan_step s = p->steps[i];

		if ((s.kind == PLAN_HOST_DIRECTORY || s.kind == PLAN_TOOL) &&
		    path_within(real, s.source) &&
		    !(unless_asked_for && s.kind == PLAN_TOOL && streq(real, s.source)))
			add(p, PLAN_HIDE,
			    arena_printf(p->arena, "%s%s", s.path, real + strlen(s.source)),
			    S_ISDIR(st.st_mode) ? EMPTY_DIRECTORY : EMPTY_FILE);
	}
}

/* Some accounts' home is /usr/sbin, and a workspace may be /usr/include. Those stay. */
static void
hide_unless_system(struct plan *p, const char *path)
{
	static const char *const system[] = { "bin", "sbin", "lib*", "include", "share", "games",
		"local" };
	struct str rest = str(path ? path : "/");
	bool is_system = streq(rest.p, "/usr");

	if (!str_skip(&rest, "/usr/local/") && !str_skip(&rest, "/usr/"))
		str_skip(&rest, "/");
	for (size_t i = 0; i < LEN(system); i++)
		is_system = is_system || glob_match(system[i], rest.p);
	if (!is_system)
		hide(p, path, true);
}

static void
hide_private(struct plan *p)
{
	const char *private[PRIVATE_PATHS_MAX];

	for (size_t i = 0, n = private_paths(p->arena, private); i < n; i++)
		hide(p, private[i], false);
	hide_unless_system(p, getenv("HOME"));
}

static void
add_system(struct plan *p, bool from_host, bool proc)
{
	for (size_t i = 0; i < LEN(skeleton); i++)
		if (proc || !path_within(skeleton[i].path, "/proc"))
			add(p, skeleton[i].kind, skeleton[i].path, skeleton[i].source);
	share(p, "/sys/devices/system/cpu");
	for (size_t i = 0; from_host && i < LEN(system_paths); i++)
		share(p, system_paths[i]);
	if (from_host)
		share_etc(p);
}

void
plan_for_host(struct arena *arena, struct plan *p)
{
	*p = (struct plan){ .arena = arena, .file_tool = tool_path(arena, "b-file") };
	add_system(p, true, true);
	hide_private(p);
	p->blank = p->n;
}

static bool
is_shown(const struct plan *p, const char *path)
{
	for (const struct plan_step *s = p->steps; s < p->steps + p->n; s++)
		if ((s->kind == PLAN_HOST_DIRECTORY || s->kind == PLAN_LINK ||
		        s->kind == PLAN_TOOL) &&
		    path_within(path, s->path))
			return true;
	return false;
}

/* A toolchain may know itself by the name that it was given or by its real one, so it gets both. */
static bool
add_tool(struct plan *p, const char *path)
{
	const char *private[PRIVATE_PATHS_MAX];
	char real[PATH_MAX], secret[PATH_MAX];

	if (!realpath(path, real))
		return fail(STATUS_INVALID, "--tool %s: %s", path, strerror(errno));
	for (size_t i = 0, n = private_paths(p->arena, private); i < n; i++)
		if (realpath(private[i], secret) && path_within(real, secret))
			return fail(STATUS_REFUSED,
			    "--tool %s is in the state directory, which holds the keys", path);
	if (!path_may_be_mounted(real))
		return fail(STATUS_INVALID,
		    "--tool %s leads to %s; name a toolchain's own directory", path, real);

	const char *source = arena_str(p->arena, str(real));
	if (!is_shown(p, source))
		add(p, PLAN_TOOL, source, source);
	if (!is_shown(p, path))
		add(p, PLAN_TOOL, path, source);
	return true;
}

static bool
add_caches(struct plan *p, const struct grant *g)
{
	size_t first = p->n;

	for (size_t i = 0; i < json_count(g->caches); i++) {
		const char *path = json_to_name(p->arena, json_item(g->caches, i));
		const char *name = g->caches->members[i].key.p;

		if (path_within(path, "~"))
			path = arena_printf(p->arena, "%s%s", g->home, path + 1);
		else if (*path != '/')
			path = arena_printf(p->arena, "%s/%s", g->mount_point, path);
		if (path_within(g->mount_point, path))
			return fail(STATUS_INVALID,
			    "--cache %s:%s would cover the workspace; name a folder in it", name,
			    path);
		add(p, PLAN_CACHE, path, arena_printf(p->arena, "caches/%s/" CACHE_FILES, name));
	}
	qsort(p->steps + first, p->n - first, sizeof(*p->steps), name_order); /* outer ones first */
	return true;
}

static void
add_host_text(struct plan *p, const char *path, const char *more)
{
	AUTO_BUF struct buf text = { 0 };

	file_read(AT_FDCWD, path, 16 * MiB, &text);
	add(p, PLAN_FILE, path, arena_printf(p->arena, "%s\n%s", buf_cstr(&text), more));
}

/* An image keeps its own users, and gains ours. */
static void
add_identity(struct plan *p, const struct grant *g)
{
	struct arena *a = p->arena;
	const char *hosts =
	    arena_printf(a, "127.0.0.1 localhost %s\n::1 localhost ip6-localhost\n", g->hostname);
	uid_t id = g->shape.uid;

	add(p, PLAN_FILE, "/etc/hostname", arena_printf(a, "%s\n", g->hostname));
	if (!g->image[0]) {
		add(p, PLAN_FILE, "/etc/passwd",
		    "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/var/empty:/bin/false\n");
		add(p, PLAN_FILE, "/etc/group", "root:x:0:\nnogroup:x:65534:\n");
	}
	if (id != 0) {
		add(p, PLAN_PREPEND, "/etc/passwd",
		    arena_printf(a, "%s:x:%u:%u::%s:/bin/sh\n", g->user, id, id, g->home));
		add(p, PLAN_PREPEND, "/etc/group", arena_printf(a, "%s:x:%u:\n", g->user, id));
	}
	/* A snapshot keeps no inode numbers or ctimes, and git would read every file again. */
	add(p, PLAN_PREPEND, "/etc/gitconfig",
	    arena_printf(a,
	        "[user]\n\tname = %s\n\temail = %s@%s\n"
	        "[core]\n\tcheckStat = minimal\n\ttrustctime = false\n",
	        g->user, g->user, g->hostname));
	if (g->shape.network) {
		add_host_text(p, "/etc/hosts", hosts);
		add_host_text(p, "/etc/resolv.conf", "");
	} else {
		add(p, PLAN_FILE, "/etc/hosts", hosts);
	}
	add(p, g->writable_root ? PLAN_DIRECTORY : PLAN_PRIVATE, g->home, NULL);
}

static void
add_lures(struct plan *p, const struct grant *g)
{
	for (size_t i = 0; i < json_count(g->lures); i++) {
		const char *path =
		    arena_printf(p->arena, "%s/%s", g->home, g->lures->members[i].key.p);

		add_parents(p, path);
		add(p, PLAN_FILE, path, json_to_text(json_item(g->lures, i)));
	}
}

static void
add_broker(struct plan *p, const struct grant *g)
{
	for (size_t i = 0; i < json_count(g->broker); i++) {
		const char *path = g->broker->members[i].key.p;
		struct str content = json_to_bytes(p->arena, json_item(g->broker, i));

		add_parents(p, path);
		add(p, PLAN_FILE, path, content.p);
		p->steps[p->n - 1].size = content.n;
	}
}

bool
plan_for_run(struct arena *arena, const struct plan *blank, const struct grant *g, struct plan *p)
{
	/* The blank plan's steps are lent as a full array, so the first add() copies them. */
	*p = g->shape.bespoke
	    ? (struct plan){ .arena = arena }
	    : (struct plan){ arena, blank->steps, blank->n, blank->n, blank->n, NULL };
	if (g->shape.bespoke)
		add_system(p, !g->image[0], g->proc);
	add_identity(p, g);
	add_lures(p, g);
	add_broker(p, g);
	if (g->clock) {
		add_parents(p, CELL_CLOCK);
		add(p, PLAN_HOST_FILE, CELL_CLOCK, g->clock);
	}
	if (g->kvm)
		add(p, PLAN_DEVICE, "/dev/kvm", "/dev/kvm");
	if (g->file_tool)
		add(p, PLAN_FILE_TOOL, CELL_FILE_TOOL, blank->file_tool);
	for (size_t i = 0; i < json_count(g->tools); i++)
		if (!add_tool(p, json_to_name(arena, json_item(g->tools, i))))
			return false;
	if (g->shape.bespoke)
		hide_private(p);
	hide_unless_system(p, g->workspace);
	add(p, g->read_only ? PLAN_FIXED_WORKSPACE : PLAN_WORKSPACE, g->mount_point, NULL);
	return add_caches(p, g);
}
