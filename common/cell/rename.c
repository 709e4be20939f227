/*
 * Overlayfs can't rename a directory that a lower layer has a part in, and without privilege it
 * can't be told to. So seccomp shows each rename to init first. If it would fail in that way, a
 * child of init rebuilds the directory in the upper layer, and the call then goes ahead.
 *
 * This has no more rights than the workload, so it is no matter if what it reads changes.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/dir.h"
#include "common/cell/gen/unwatched.h"
#include "common/cell/inside.h"

/* A directory on an overlay, by its parent and its name. */
struct place {
	int parent;
	char path[PATH_MAX];
	const char *name;
};

static bool
move(int from, const char *name, int to, const char *new_name)
{
	return syscall(SYS_renameat2, from, name, to, new_name, 0L, (long)RENAME_UNWATCHED) == 0;
}

static bool rebuild(int parent, const char *name);

/* A directory can change its parent only while it is writable. */
static bool
move_entry(int from, const char *name, int to)
{
	struct stat st;

	if (move(from, name, to, name))
		return true;
	if (fstatat(from, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISDIR(st.st_mode) ||
	    fchmodat(from, name, 0700, 0) < 0)
		return false;

	bool ok = move(from, name, to, name) ||
	    (errno == EXDEV && rebuild(from, name) && move(from, name, to, name));
	return fchmodat(ok ? to : from, name, st.st_mode & 07777, 0) == 0 && ok;
}

static bool
move_all(int from, int to)
{
	AUTO_CLOSEDIR DIR *d = dir_open(from, ".");

	for (const char *name; d && (name = dir_next(d));)
		if (!move_entry(from, name, to))
			return false;
	return d != NULL;
}

/* Move what is in it to a new directory, which then takes its name. */
static bool
rebuild(int parent, const char *name)
{
	struct temp_name temp = temp_name_new();
	struct stat st;

	if (fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
	    fchmodat(parent, name, 0700, 0) < 0)
		return false;

	AUTO_CLOSE int old = open_beneath(parent, name, O_PATH | O_DIRECTORY, 0);
	AUTO_CLOSE int new = mkdirat(parent, temp.s, 0700) < 0
	    ? -1
	    : open_beneath(parent, temp.s, O_PATH | O_DIRECTORY, 0);
	bool ok = old >= 0 && new >= 0 && move_all(old, new) && move(parent, temp.s, parent, name);
	if (!ok && move_all(new, old))
		unlinkat(parent, temp.s, AT_REMOVEDIR);
	utimensat(parent, name, (struct timespec[]){ st.st_atim, st.st_mtim }, AT_SYMLINK_NOFOLLOW);
	return fchmodat(parent, name, st.st_mode & 07777, 0) == 0 && ok;
}

/*
 * Once it is copied up, a directory that is in both layers has a link count of 1. Some file
 * systems say that of every directory, so a trial settles it.
 */
static void
make_movable(const struct place *p)
{
	struct temp_name temp = temp_name_new();
	struct stat st;

	if (fchownat(p->parent, p->name, (uid_t)-1, (gid_t)-1, AT_SYMLINK_NOFOLLOW) < 0 ||
	    fstatat(p->parent, p->name, &st, AT_SYMLINK_NOFOLLOW) < 0 || st.st_nlink != 1)
		return;
	if (move(p->parent, p->name, p->parent, temp.s))
		move(p->parent, temp.s, p->parent, p->name);
	else if (errno == EXDEV)
		rebuild(p->parent, p->name);
}

static int
open_in_proc(pid_t pid, const char *file, int number, int flags)
{
	char path[64];

	int n = snprintf(path, sizeof(path), "/proc/%d/%s", (int)pid, file);
	if (number >= 0)
		snprintf(path + n, sizeof(path) - (size_t)n, "/%d", number);
	return open(path, flags | O_CLOEXEC);
}

/* Find the directory that a caller's descriptor and path name. False if it is anything else. */
static bool
locate(pid_t pid, int dir, uint64_t address, struct place *p)
{
	AUTO_CLOSE int memory = open_in_proc(pid, "mem", -1, O_RDONLY);
	ssize_t n = pread(memory, p->path, sizeof(p->path), (off_t)address);
	size_t length = strnlen(p->path, n < 0 ? 0 : (size_t)n);
	struct statfs fs;
	struct stat st;

	if (n <= 0 || length == (size_t)n)
		return false;
	while (length > 1 && p->path[length - 1] == '/')
		p->path[--length] = '\0';

	char *slash = strrchr(p->path, '/');
	const char *above = !slash ? "." : slash == p->path ? "/" : p->path;
	p->name = slash ? slash + 1 : p->path;
	if (slash)
		*slash = '\0';

	AUTO_CLOSE int from =
	    open_in_proc(pid, dir == AT_FDCWD ? "cwd" : "fd", dir == AT_FDCWD ? -1 : dir, O_PATH);
	p->parent = open_resolved(from, above, O_PATH | O_DIRECTORY, 0, RESOLVE_NO_MAGICLINKS);
	if (fstatat(p->parent, p->name, &st, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISDIR(st.st_mode) ||
	    fstatfs(p->parent, &fs) < 0 || fs.f_type != OVERLAYFS_SUPER_MAGIC)
		close_fd(&p->parent);
	return p->parent >= 0;
}

static void
let_through(int listener, const struct seccomp_notif *call)
{
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
	    &(struct seccomp_notif_resp){
	        .id = call->id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE });
}

void
rename_attend(int listener)
{
	struct seccomp_notif call = { 0 };
	struct place places[2] = { { .parent = -1 }, { .parent = -1 } };

	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
		return;

	const __u64 *arg = call.data.args;
	bool at = call.data.nr == SYS_renameat2 || call.data.nr == SYS_renameat;
	bool found = locate((pid_t)call.pid, at ? (int)arg[0] : AT_FDCWD, arg[at], &places[0]);
	if (call.data.nr == SYS_renameat2 && (arg[4] & RENAME_EXCHANGE))
		found |= locate((pid_t)call.pid, (int)arg[2], arg[3], &places[1]);

	/* A large tree takes a while, and init must keep time. */
	pid_t child = found ? fork() : -1;
	for (size_t i = 0; i < LEN(places); i++) {
		if (child == 0 && places[i].parent >= 0)
			make_movable(&places[i]);
		close_fd(&places[i].parent);
	}
	if (child <= 0)
		let_through(listener, &call);
	if (child == 0)
		_exit(0);
}
