/*
 * Checking the waiting workload from outside. The cell has reported that every wall is up; this
 * believes only the kernel, wherever the kernel will say.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/personality.h>
#include <unistd.h>

#include "common/base/dir.h"
#include "common/base/path.h"
#include "common/cell/meter.h"
#include "common/cell/mounts.h"
#include "common/store/owner.h"

enum {
	PROC_FILE_MAX = 4 * MiB
};

struct view {
	const struct cell *cell;
	struct arena *arena;
	int proc; /* /proc/PID */
	const char *status, *mounts;
};

static bool
differs(const char *how)
{
	return fail(STATUS_UNSEALED, "seen from outside, %s", how);
}

static const char *
proc_text(struct arena *arena, int dir, const char *file)
{
	AUTO_BUF struct buf text = { 0 };

	return file_read(dir, file, PROC_FILE_MAX, &text) ? arena_str(arena, buf_str(&text)) : "";
}

/* What follows "Name:\t" in a status file. */
static struct str
field(struct arena *arena, const char *status, const char *name)
{
	const char *label = arena_printf(arena, "\n%s:\t", name), *found = strstr(status, label);

	found = found ? found + strlen(label) : "?";
	return bytes(found, strcspn(found, "\n"));
}

static bool
field_is(const struct view *v, const char *name, const char *value)
{
	return str_eq(field(v->arena, v->status, name), str(value));
}

static bool
see_namespace(const struct view *v, const struct namespace *ns)
{
	static char all_ours[NAMESPACE_COUNT][64];
	char *ours = all_ours[ns - namespaces], theirs[64];

	if (!*ours)
		store_get_note(AT_FDCWD, arena_printf(v->arena, "/proc/self/ns/%s", ns->name), ours,
		    sizeof(theirs));
	return (*ours &&
	           store_get_note(v->proc, arena_printf(v->arena, "ns/%s", ns->name), theirs,
	               sizeof(theirs)) &&
	           !streq(ours, theirs)) ||
	    differs("the namespace is not a new one");
}

static bool
see_unprivileged(const struct view *v)
{
	const struct owner *o = workload_owner();
	struct stat proc;

	if (!field_is(v, "Uid",
	        arena_printf(v->arena, "%u\t%u\t%u\t%u", o->uid, o->uid, o->uid, o->uid)) ||
	    !field_is(v, "Gid",
	        arena_printf(v->arena, "%u\t%u\t%u\t%u", o->gid, o->gid, o->gid, o->gid)) ||
	    (o->other && !field_is(v, "Groups", " ") && !field_is(v, "Groups", "")))
		return differs("the workload has ids that are not its own");
	/* /proc belongs to the host's root, whatever number a user namespace gives that user. */
	if (stat("/proc", &proc) < 0 || (o->uid == proc.st_uid && o->uid != OVERFLOW_ID))
		return differs("the workload is the host's root; this user namespace has no user "
		               "65534 to become");
	return true;
}

/* A line of mountinfo: "ID PARENT DEVICE ROOT POINT FLAGS ... - TYPE SOURCE OPTIONS". */
struct mounted {
	const char *point, *flags, *rest;
};

static const char *
unescape(struct arena *arena, struct str text)
{
	char *out = arena_str(arena, text), *to = out;

	for (const char *from = out; *from; to++) {
		bool octal = from[0] == '\\' && strspn(from + 1, "01234567") >= 3;

		*to = (char)(octal ? (from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0')
		                   : *from);
		from += octal ? 4 : 1;
	}
	*to = '\0';
	return out;
}

static bool
next_mount(struct arena *arena, struct str *text, struct mounted *m)
{
	struct str line, words[6];

	if (!str_cut(text, '\n', &line))
		return false;
	for (size_t i = 0; i < LEN(words); i++)
		if (!str_cut(&line, ' ', &words[i]))
			words[i] = str("");
	*m = (struct mounted){ unescape(arena, words[4]), arena_str(arena, words[5]),
		arena_str(arena, line) };
	return true;
}

static bool
see_pivot_root(const struct view *v)
{
	struct str text = str(v->mounts);
	int ours = 0, all = 0;

	for (struct mounted m; next_mount(v->arena, &text, &m);) {
		all += streq(m.point, "/");
		ours += streq(m.point, "/") &&
		    strstr(m.rest,
		        v->cell->grant.image[0] ? "- overlay " ROOT_SOURCE " "
		                                : "- tmpfs " ROOT_SOURCE " ");
	}
	return (ours == 1 && all == 1) || differs("the root is not the cell's own");
}

static bool
mount_is_planned(const struct cell *c, const struct mounted *m)
{
	const struct plan *plan = &c->plan;
	bool planned = streq(m->point, "/"), writable = planned && c->grant.writable_root,
	     devices = false;

	for (const struct plan_step *s = plan->steps; s < plan->steps + plan->n; s++) {
		bool exact = step_is_mount(s) && streq(m->point, s->path);

		planned |=
		    exact || (s->kind == PLAN_HOST_DIRECTORY && path_within(m->point, s->path));
		writable |= exact && step_is_writable(s);
		devices |= exact && (s->kind == PLAN_DEVICE || s->kind == PLAN_TERMINALS);
	}
	return planned && strstr(m->flags, "nosuid") && (devices || strstr(m->flags, "nodev")) &&
	    (writable || strncmp(m->flags, "ro,", 3) == 0);
}

static bool
see_mounts(const struct view *v)
{
	struct str text = str(v->mounts);

	for (struct mounted m; next_mount(v->arena, &text, &m);)
		if (!mount_is_planned(v->cell, &m))
			return differs(
			    arena_printf(v->arena, "%s is mounted %s", m.point, m.flags));
	return true;
}

static bool
see_capabilities(const struct view *v)
{
	static const char *const sets[] = { "CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb" };

	for (size_t i = 0; i < LEN(sets); i++)
		if (!field_is(v, sets[i], "0000000000000000"))
			return differs(arena_printf(v->arena, "%s is not empty", sets[i]));
	return true;
}

static bool
see_no_new_privs(const struct view *v)
{
	return field_is(v, "NoNewPrivs", "1") || differs("it is not set");
}

static bool
see_session(const struct view *v)
{
	return getsid(v->cell->workload) == v->cell->init ||
	    differs("the session is not the cell's own");
}

/* The three streams, the channel, which closes on exec, and any that were lent. */
static bool
see_descriptors(const struct view *v)
{
	AUTO_CLOSEDIR DIR *d = dir_open(v->proc, "fd");
	long count = 0, lent = (long)json_count(v->cell->grant.lent);

	for (const char *name; d && (name = dir_next(d)); count++) {
		long fd = strtol(name, NULL, 10);

		if (fd > 3 && (fd < FIRST_LENT_FD || fd >= FIRST_LENT_FD + lent))
			return differs(arena_printf(v->arena, "descriptor %s is open", name));
	}
	return count == 4 + lent || differs("the descriptors are not the streams");
}

static bool
see_limits(const struct view *v)
{
	const struct grant *g = &v->cell->grant;
	struct rlimit seen;

	for (const struct limit *l = g->limits; l < g->limits + g->limit_count; l++)
		if (prlimit(v->cell->workload, l->resource, NULL, &seen) < 0 ||
		    seen.rlim_cur != l->value.rlim_cur || seen.rlim_max != l->value.rlim_max)
			return differs(
			    arena_printf(v->arena, "%s is not limited as granted", l->name));
	return true;
}

/* In a container we have a filter ourselves, so it is the number of them that must have grown. */
static bool
see_seccomp(const struct view *v)
{
	static long ours = -1;

	if (ours < 0)
		ours = strtol(field(v->arena, proc_text(v->arena, AT_FDCWD, "/proc/self/status"),
		                  "Seccomp_filters")
		                  .p,
		    NULL, 10);
	return (field_is(v, "Seccomp", "2") &&
	           field_is(v, "Seccomp_filters", arena_printf(v->arena, "%ld", ours + 1))) ||
	    differs("no filter was added");
}

/* Not every host lets even a parent read a personality, and the variables are yet to be passed. */
static bool
see_environment(const struct view *v)
{
	const char *personality = proc_text(v->arena, v->proc, "personality");

	return !*personality ||
	    !(strtoul(personality, NULL, 16) & ADDR_NO_RANDOMIZE) == v->cell->grant.aslr ||
	    differs("ASLR is not as granted");
}

static const struct {
	enum wall wall;
	bool only_reported; /* the kernel shows none of it, or not all */
	bool (*see)(const struct view *);
} checks[] = {
	{ WALL_UNPRIVILEGED, false, see_unprivileged },
	{ WALL_PIVOT_ROOT, false, see_pivot_root },
	{ WALL_MOUNTS, false, see_mounts },
	{ WALL_CAPABILITIES, false, see_capabilities },
	{ WALL_NO_NEW_PRIVS, false, see_no_new_privs },
	{ WALL_SESSION, false, see_session },
	{ WALL_DESCRIPTORS, false, see_descriptors },
	{ WALL_LIMITS, false, see_limits },
	{ WALL_SECCOMP, false, see_seccomp },
	{ WALL_LANDLOCK, true, NULL },
	{ WALL_ENVIRONMENT, true, see_environment },
};

static void
describe(const struct cell *c, struct json *isolation)
{
	const struct grant *g = &c->grant;
	struct json *seccomp = json_set_new(isolation, "seccomp", JSON_OBJECT);

	json_set_text(seccomp, "profile",
	    is_waived(g, WALL_SECCOMP) ? "none"
	        : g->compat            ? "compat"
	                               : "strict");
	if (!is_waived(g, WALL_SECCOMP))
		json_set_digest(seccomp, "sha256", digest_of(filter_of(g)));
	if (!is_waived(g, WALL_LANDLOCK))
		json_set_int(
		    json_set_new(isolation, "landlock", JSON_OBJECT), "abi", c->landlock_abi);
	json_set_text(isolation, "layer", g->layers[0] ? "overlay" : "copy");
	json_set_int(isolation, "host_uid", workload_owner()->uid);
	limits_describe(c, json_set_new(isolation, "limits", JSON_OBJECT));
}

bool
cell_observe(struct cell *c, struct json *isolation)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int proc = open(
	    arena_printf(&arena, "/proc/%d", (int)c->workload), O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct view v = { c, &arena, proc, proc_text(&arena, proc, "status"),
		proc_text(&arena, proc, "mountinfo") };
	struct json *walls = json_new(isolation->arena, JSON_OBJECT);

	if (!field_is(&v, "PPid", arena_printf(&arena, "%d", (int)c->init)))
		return differs(
		           "the workload is not in /proc; mount the /proc of this pid namespace") ||
		    cell_lacks(c, WALL_PID_NS);
	for (const struct namespace *ns = namespaces; ns < namespaces + NAMESPACE_COUNT; ns++) {
		bool wanted = wants_namespace(c, ns);

		if (wanted && !see_namespace(&v, ns))
			return cell_lacks(c, ns->wall);
		json_set_text(walls, wall_names[ns->wall], wanted ? "observed" : "off");
	}
	for (size_t i = 0; i < LEN(checks); i++) {
		if (checks[i].see && !is_waived(&c->grant, checks[i].wall) && !checks[i].see(&v))
			return cell_lacks(c, checks[i].wall);
		json_set_text(walls, wall_names[checks[i].wall],
		    checks[i].only_reported ? "reported" : "observed");
	}
	for (enum wall wall = 0; wall < WALL_COUNT; wall++)
		if (is_waived(&c->grant, wall))
			json_set_text(walls, wall_names[wall], "waived");
	json_set(isolation, "walls", walls);
	describe(c, isolation);
	return true;
}
