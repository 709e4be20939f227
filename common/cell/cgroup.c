/*
 * A cgroup that gives controllers to its children may hold no process itself, so the delegated
 * one, `home`, is laid out like this:
 *
 *	home/b-callers	whatever was in home: b-cell, its pipeline, perhaps a shell. No limits.
 *	home/b-cell-*	one for each cell, locked by the b-cell that made it
 *
 * Nothing is written above home, nor to home's own limits, which hold for all of these.
 */
#include "common/cell/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/base/dir.h"
#include "common/base/text.h"

#define MOUNT "/sys/fs/cgroup"
#define CALLERS "b-callers"
#define CELL_PREFIX "b-cell-"

enum {
	TRIES = 20,
	CPU_PERIOD_US = 100000,
	PIDS_MAX = 4 << 20, /* the kernel refuses more */
};

/* In the order of enum controller's bits. */
static const char *const controller_names[] = { "memory", "pids", "cpu" };

/* Set once, before there are threads. */
static int home = -1;

static int
open_cgroup(int dir, const char *path)
{
	return openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool
put(int dir, const char *file, struct str text)
{
	AUTO_CLOSE int fd = openat(dir, file, O_WRONLY | O_CLOEXEC);

	return fd >= 0 && write_all(fd, text);
}

static bool
put_number(int dir, const char *file, int64_t number, const char *suffix)
{
	AUTO_BUF struct buf text = { 0 };

	buf_int(&text, number);
	buf_puts(&text, suffix);
	return put(dir, file, buf_str(&text));
}

/* The number after `key` at the start of a line, or -1. */
static int64_t
get_number(int dir, const char *file, const char *key)
{
	AUTO_BUF struct buf text = { 0 };
	struct str line, word;
	int64_t number;

	if (!file_read(dir, file, 64 * KiB, &text))
		return -1;
	for (struct str rest = buf_str(&text); str_cut(&rest, '\n', &line);)
		if (str_skip(&line, key) &&
		    text_to_int(str_cut(&line, ' ', &word) ? word : line, &number))
			return number;
	return -1;
}

static bool
lists(int dir, const char *file, const char *word)
{
	AUTO_BUF struct buf text = { 0 };
	char *state;

	if (!file_read(dir, file, 16 * MiB, &text))
		return false;
	for (char *w = strtok_r(buf_cstr(&text), " \n", &state); w;
	     w = strtok_r(NULL, " \n", &state))
		if (strcmp(w, word) == 0)
			return true;
	return false;
}

static unsigned
controllers_in(int dir, const char *file)
{
	unsigned found = 0;

	for (size_t i = 0; i < LEN(controller_names); i++)
		if (lists(dir, file, controller_names[i]))
			found |= 1U << i;
	return found;
}

/* Our cgroup's path, or its parent's if an earlier b-cell has made room already. */
static bool
home_path(struct buf *path)
{
	AUTO_BUF struct buf text = { 0 };
	struct str line;

	if (!file_read(AT_FDCWD, "/proc/self/cgroup", 64 * KiB, &text))
		return false;
	for (struct str rest = buf_str(&text); str_cut(&rest, '\n', &line);) {
		if (!str_skip(&line, "0::"))
			continue;
		buf_puts(path, MOUNT);
		buf_put(path, line);

		const char *name = strrchr(buf_cstr(path), '/') + 1;
		if (strcmp(name, CALLERS) == 0)
			path->n -= strlen(CALLERS) + (line.n > sizeof(CALLERS));
		return true;
	}
	return false;
}

static bool
is_marked(int dir, const char *attribute)
{
	char value;

	return fgetxattr(dir, attribute, &value, 1) == 1 && value == '1';
}

/*
 * Being able to write proves nothing: root can write everywhere, and a user owns all that the
 * user's systemd manages. That one marks no unit as delegated, so there the name must say it.
 */
static bool
is_delegated(int dir, const char *name)
{
	struct stat own, parent;
	bool named = strncmp(name, "bulkhead", 8) == 0;

	/* The machine's root cgroup has no type, and is nobody's to take. */
	if (!lists(dir, "cgroup.type", "domain") ||
	    faccessat(dir, "cgroup.subtree_control", W_OK, 0) < 0)
		return false;
	if (!*name || is_marked(dir, "user.delegate") || is_marked(dir, "trusted.delegate"))
		return true;
	if (geteuid() == 0)
		return named && !strchr(name, '.');
	return named ||
	    (fstat(dir, &own) == 0 && fstatat(dir, "..", &parent, 0) == 0 &&
	        own.st_uid == geteuid() && parent.st_uid != own.st_uid);
}

/*
 * A cell in `dir` must be under every limit that we are. The mount may belong to another cgroup
 * namespace than our path does, and somebody may have put limits on the callers.
 */
static bool
keeps_outer_limits(int dir)
{
	static const char *const limits[] = { CALLERS "/memory.max", CALLERS "/memory.high",
		CALLERS "/memory.swap.max", CALLERS "/pids.max", CALLERS "/cpu.max" };
	char self[16];

	for (size_t i = 0; i < LEN(limits); i++)
		if (get_number(dir, limits[i], "") >= 0)
			return false;
	snprintf(self, sizeof(self), "%d", (int)getpid());
	return lists(dir, "cgroup.procs", self) || lists(dir, CALLERS "/cgroup.procs", self);
}

/* A process may have gone since the list was made; one that stays shows as EBUSY later. */
static void
move_callers(int dir)
{
	AUTO_BUF struct buf text = { 0 };
	struct str pid;

	if (file_read(dir, "cgroup.procs", 16 * MiB, &text))
		for (struct str rest = buf_str(&text); str_cut(&rest, '\n', &pid);)
			put(dir, CALLERS "/cgroup.procs", pid);
}

static void
enable_controllers(int dir, unsigned wanted)
{
	AUTO_BUF struct buf request = { 0 };

	for (size_t i = 0; i < LEN(controller_names); i++)
		if (wanted & 1U << i)
			buf_printf(&request, "+%s ", controller_names[i]);
	/* With no process below it, +pids or +cpu would make a threaded cgroup of `dir`. */
	if ((mkdirat(dir, CALLERS, 0755) < 0 && errno != EEXIST) ||
	    !put(dir, CALLERS "/cgroup.procs", str("0")))
		return;
	/* The callers may be forking meanwhile. */
	for (int i = 0; i < TRIES; i++) {
		move_callers(dir);
		if (put(dir, "cgroup.subtree_control", buf_str(&request)) || errno != EBUSY)
			return;
		usleep(1000U * (unsigned)(i + 1)); /* one that is exiting can't be moved */
	}
}

/* A killed b-cell's cells die with it, and leave their cgroups empty and unlocked. */
static void
clear_leftovers(void)
{
	AUTO_CLOSEDIR DIR *listing = dir_open(home, ".");

	for (const char *name; listing && (name = dir_next(listing));) {
		if (strncmp(name, CELL_PREFIX, strlen(CELL_PREFIX)) != 0)
			continue;

		AUTO_CLOSE int fd = open_cgroup(home, name);
		if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
			unlinkat(home, name, AT_REMOVEDIR);
	}
}

unsigned
cgroups_open(void)
{
	AUTO_BUF struct buf path = { 0 };
	struct statfs fs;

	if (statfs(MOUNT, &fs) < 0 || fs.f_type != CGROUP2_SUPER_MAGIC || !home_path(&path))
		return 0;

	AUTO_CLOSE int dir = open_cgroup(AT_FDCWD, buf_cstr(&path));
	if (dir < 0 || !is_delegated(dir, strrchr(path.p, '/') + 1) || !keeps_outer_limits(dir))
		return 0;

	unsigned missing = controllers_in(dir, "cgroup.controllers") &
	    ~controllers_in(dir, "cgroup.subtree_control");
	if (missing)
		enable_controllers(dir, missing);

	unsigned available = controllers_in(dir, "cgroup.subtree_control");
	if (available) {
		home = take_fd(&dir);
		clear_leftovers();
	}
	return available;
}

/* The kernel may round a limit down. */
static bool
set_limit(int dir, const char *file, int64_t limit, const char *suffix)
{
	if (limit < 0 || !put_number(dir, file, limit, suffix))
		return false;

	int64_t held = get_number(dir, file, "");
	return held >= 0 && held <= limit;
}

/* memory.max alone would only push the excess out to swap. */
static bool
forbid_swap(int dir)
{
	struct sysinfo machine;

	return set_limit(dir, "memory.swap.max", 0, "") ||
	    (sysinfo(&machine) == 0 && machine.totalswap == 0);
}

static unsigned
set_limits(int dir, const struct cgroup_limits *limits)
{
	int64_t processes = limits->processes < PIDS_MAX ? limits->processes : PIDS_MAX;
	unsigned enforced = 0;

	if (set_limit(dir, "memory.max", limits->memory, "") && forbid_swap(dir))
		enforced |= CGROUP_MEMORY;
	if (set_limit(dir, "pids.max", processes, ""))
		enforced |= CGROUP_PIDS;
	if (limits->cpu_share <= INT32_MAX &&
	    set_limit(dir, "cpu.max", limits->cpu_share * (CPU_PERIOD_US / 100), " 100000"))
		enforced |= CGROUP_CPU;
	return enforced;
}

static bool
try_enter(struct cgroup *g, pid_t pid, const struct cgroup_limits *limits)
{
	snprintf(g->name.s, sizeof(g->name.s), CELL_PREFIX "%.24s", token_new().s);
	if (mkdirat(home, g->name.s, 0755) < 0 || (g->fd = open_cgroup(home, g->name.s)) < 0 ||
	    flock(g->fd, LOCK_EX) < 0)
		return false;
	g->enforced = set_limits(g->fd, limits);
	return put_number(g->fd, "cgroup.procs", pid, "");
}

void
cgroup_enter(struct cgroup *g, pid_t pid, const struct cgroup_limits *limits)
{
	*g = (struct cgroup){ .fd = -1 };
	/* Until it is locked, another b-cell may take a new cgroup for a leftover. */
	for (int i = 0; home >= 0 && i < TRIES && !try_enter(g, pid, limits); i++) {
		bool taken = errno == ENOENT || errno == ENODEV;

		cgroup_remove(g);
		if (!taken)
			return;
	}
}

void
cgroup_measure(const struct cgroup *g, struct cgroup_usage *usage)
{
	*usage = (struct cgroup_usage){ .cpu_ms = -1, .memory_peak = -1, .processes_peak = -1 };
	if (g->fd < 0)
		return;

	int64_t cpu_us = get_number(g->fd, "cpu.stat", "usage_usec ");
	usage->cpu_ms = cpu_us < 0 ? -1 : cpu_us / 1000;
	usage->memory_peak = get_number(g->fd, "memory.peak", "");
	usage->processes_peak = get_number(g->fd, "pids.peak", "");
	/* oom_kill also counts the victims of an outer limit; oom counts only this one. */
	usage->out_of_memory = get_number(g->fd, "memory.events", "oom ") > 0 &&
	    get_number(g->fd, "memory.events", "oom_kill ") > 0;
	usage->out_of_processes = get_number(g->fd, "pids.events", "max ") > 0;
}

void
cgroup_remove(struct cgroup *g)
{
	if (g->fd >= 0)
		unlinkat(home, g->name.s, AT_REMOVEDIR);
	close_fd(&g->fd);
	g->enforced = 0;
}
