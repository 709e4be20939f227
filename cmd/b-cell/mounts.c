/*
 * Carrying out the plan. The new root is a tmpfs and our working directory; until root_enter(),
 * an absolute path is still the host's and a relative one is the cell's.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cmd/b-cell/cell.h"

#define FD "/proc/self/fd/%d"

static int
open_layer(int dir, const char *path)
{
	return openat(dir, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

bool
layers_open(const struct cell *c, struct layers *l)
{
	AUTO_CLOSE int tmp = open_layer(AT_FDCWD, "tmp"),
	               scratch = open_layer(tmp, c->scratch.name.s);

	return ((l->store = open_layer(AT_FDCWD, "store/layers")) >= 0 &&
	           (l->upper = open_layer(scratch, "upper")) >= 0 &&
	           (l->work = open_layer(scratch, "work")) >= 0) ||
	    fail_errno("can't open the layers in the state directory");
}

/* Layers are named by descriptor, which also keeps the host's paths out of /proc/mounts. */
static bool
mount_workspace(struct cell *c, const struct layers *l, const char *at)
{
	const char *const *names = c->grant.layers;
	AUTO_BUF struct buf text = { 0 };

	if (!names[0]) {
		buf_printf(&text, FD, l->upper);
		return mount(buf_cstr(&text), at, NULL, MS_BIND, NULL) == 0;
	}
	/* Without "volatile", unmounting would sync the whole of the host's file system. */
	buf_printf(&text, "userxattr,volatile,upperdir=" FD ",workdir=" FD ",lowerdir=" FD,
	    l->upper, l->work, open_layer(l->store, names[0]));
	if (names[1])
		buf_printf(&text, ":" FD, open_layer(l->store, names[1]));
	/* Where it can't use its work directory, overlayfs mounts all the same, but read-only. */
	c->no_overlay =
	    mount("overlay", at, "overlay", 0, buf_cstr(&text)) < 0 || access(at, W_OK) < 0;
	return !c->no_overlay;
}

static bool
make_file(const char *at, const char *content)
{
	AUTO_CLOSE int fd = open(at, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	return fd >= 0 && write_all(fd, str(content));
}

static bool
bind(const char *source, const char *at)
{
	return mount(source, at, NULL, MS_BIND | MS_REC, NULL) == 0;
}

static bool
carry_out(struct cell *c, const struct layers *layers, const struct plan_step *s)
{
	const char *at = s->path + 1;

	switch (s->kind) {
	case PLAN_DIRECTORY:
		return mkdir(at, 0755) == 0;
	case PLAN_FILE:
		return make_file(at, s->source);
	case PLAN_LINK:
		return symlink(s->source, at) == 0;
	case PLAN_HOST_DIRECTORY:
		return mkdir(at, 0755) == 0 && bind(s->source, at);
	case PLAN_HOST_FILE:
	case PLAN_DEVICE:
		return mknod(at, S_IFREG | 0644, 0) == 0 && bind(s->source, at);
	case PLAN_HIDE: /* what we can't reach, the workload can't either */
		return bind(s->source + 1, at) || errno == ENOENT ||
		    (errno == EACCES && access(at, F_OK) < 0);
	case PLAN_PRIVATE:
		return mkdir(at, streq(s->path, c->grant.home) ? 0700 : 01777) == 0 && bind(at, at);
	case PLAN_PROC: /* "ptraceable" hides init, whose memory was b-cell's */
		return mkdir(at, 0755) == 0 &&
		    mount("proc", at, "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC,
		        "hidepid=ptraceable") == 0;
	case PLAN_TERMINALS:
		return mkdir(at, 0755) == 0 &&
		    mount("devpts", at, "devpts", MS_NOEXEC, "ptmxmode=0666,mode=0620,max=256") ==
		    0;
	case PLAN_WORKSPACE:
		return mkdir(at, 0755) == 0 && mount_workspace(c, layers, at);
	}
	return false;
}

static bool
set_flags(const char *at, unsigned how, uint64_t set, uint64_t clear)
{
	struct mount_attr attr = { .attr_set = set, .attr_clr = clear };

	return mount_setattr(AT_FDCWD, at, how, &attr, sizeof(attr)) == 0 ||
	    fail_errno("mount_setattr on /%s", at);
}

/* Shut everything, submounts too, and then open only what the plan names. */
static bool
restrict_mounts(const struct plan *plan)
{
	bool ok = set_flags(
	    ".", AT_RECURSIVE, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV, 0);

	for (const struct plan_step *s = plan->steps; ok && s < plan->steps + plan->n; s++) {
		uint64_t open = (step_is_writable(s) ? MOUNT_ATTR_RDONLY : 0) |
		    (s->kind == PLAN_DEVICE || s->kind == PLAN_TERMINALS ? MOUNT_ATTR_NODEV : 0);

		ok = !open || set_flags(s->path + 1, 0, 0, open);
	}
	return ok;
}

static bool
make_root(void)
{
	AUTO_CLOSE int fs = fsopen("tmpfs", FSOPEN_CLOEXEC), root = -1;

	return fs >= 0 && fsconfig(fs, FSCONFIG_SET_STRING, "source", ROOT_SOURCE, 0) == 0 &&
	    fsconfig(fs, FSCONFIG_SET_STRING, "mode", "755", 0) == 0 &&
	    fsconfig(fs, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0 &&
	    (root = fsmount(fs, FSMOUNT_CLOEXEC, 0)) >= 0 &&
	    move_mount(root, "", AT_FDCWD, "/", MOVE_MOUNT_F_EMPTY_PATH) == 0 && fchdir(root) == 0;
}

static bool
follow(struct cell *c, const struct layers *layers, const struct plan *plan, size_t from)
{
	umask(0);
	for (const struct plan_step *s = plan->steps + from; s < plan->steps + plan->n; s++)
		if (!carry_out(c, layers, s))
			return fail_errno("can't set up %s", s->path);
	umask(022);
	return true;
}

bool
root_begin(struct cell *c)
{
	/* Private, or what the host mounts later would turn up in the cell. */
	if (mount(NULL, "/", NULL, MS_PRIVATE | MS_REC, NULL) < 0 || !make_root())
		return fail_errno("can't mount in a user namespace");
	return follow(c, &(struct layers){ -1, -1, -1 }, c->host, 0);
}

bool
root_finish(struct cell *c, const struct layers *layers)
{
	char size[32];

	if (!follow(c, layers, &c->plan, c->host->n))
		return false;
	/* The one tmpfs also holds /tmp and the other private directories. */
	snprintf(size, sizeof(size), "size=%" PRId64, c->grant.memory);
	if (c->grant.memory >= 0 && mount(NULL, ".", NULL, MS_REMOUNT, size) < 0)
		return fail_errno("can't bound /tmp");
	return restrict_mounts(&c->plan);
}

/* This stacks the old root on the new one, from where it is taken away. */
bool
root_enter(void)
{
	return (syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0 &&
	           chdir("/") == 0) ||
	    fail_errno("pivot_root");
}
