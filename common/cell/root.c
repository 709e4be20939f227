/* The cell's root: a tmpfs, or an image under a layer that is thrown away. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/cell/mounts.h"

int
open_place(int dir, const char *path)
{
	return path ? openat(dir, path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
}

bool
sources_open(const struct cell *c, struct sources *s)
{
	AUTO_CLOSE int tmp = open_place(AT_FDCWD, "tmp");

	if ((s->scratch = open_place(tmp, c->scratch.name.s)) < 0 ||
	    (s->layers = open_place(AT_FDCWD, "store/layers")) < 0 ||
	    (s->upper = open_place(s->scratch, "upper")) < 0 ||
	    (s->work = open_place(s->scratch, "work")) < 0)
		return fail_errno("can't open the layers in the state directory");
	/* Now, before it is known to be needed: the workload's user may not get at its folder. */
	s->file_tool = c->host->file_tool ? open(c->host->file_tool, O_PATH | O_CLOEXEC) : -1;
	if (!c->shape.bespoke)
		return true;
	s->root_upper = open_place(s->scratch, "root-upper");
	s->root_work = open_place(s->scratch, "root-work");
	s->steps = arena_alloc(c->plan.arena, c->plan.n, sizeof(*s->steps));
	for (size_t i = 0; i < c->plan.n; i++) {
		const struct plan_step *step = &c->plan.steps[i];

		if ((step->kind == PLAN_TOOL || step->kind == PLAN_CACHE) &&
		    (s->steps[i] = open_place(AT_FDCWD, step->source)) < 0)
			return fail(STATUS_INVALID, "%s: %s", step->source, strerror(errno));
	}
	return true;
}

bool
mount_overlay(const char *name, const char *at, const int lower[2], int upper, int work)
{
	AUTO_BUF struct buf options = { 0 };

	buf_printf(&options, "userxattr,lowerdir=" FD, lower[0]);
	if (lower[1] >= 0)
		buf_printf(&options, ":" FD, lower[1]);
	/* Without "volatile", unmounting would sync the whole of the host's file system. */
	if (upper >= 0)
		buf_printf(&options, ",volatile,upperdir=" FD ",workdir=" FD, upper, work);
	return mount(name, at, "overlay", 0, buf_cstr(&options)) == 0;
}

/* As the root it goes over the old one. An image's goes aside, to leave with the old one. */
static bool
make_tmpfs(const struct cell *c, struct sources *s)
{
	AUTO_CLOSE int fs = fsopen("tmpfs", FSOPEN_CLOEXEC);
	AUTO_CLOSE int at = c->grant.image[0] ? dup(s->scratch) : open_place(AT_FDCWD, "/");

	return fs >= 0 && fsconfig(fs, FSCONFIG_SET_STRING, "source", ROOT_SOURCE, 0) == 0 &&
	    fsconfig(fs, FSCONFIG_SET_STRING, "mode", "755", 0) == 0 &&
	    fsconfig(fs, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0 &&
	    (s->tmpfs = fsmount(fs, FSMOUNT_CLOEXEC, 0)) >= 0 &&
	    move_mount(s->tmpfs, "", at, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) ==
	    0 &&
	    fchdir(s->tmpfs) == 0;
}

/* Even a read-only image needs a layer, for mount points. Only a writable one's is on disk. */
static bool
mount_image(const struct grant *g, const struct sources *s)
{
	const int lower[] = { open_place(s->layers, g->image[0]),
		open_place(s->layers, g->image[1]) };

	return mkdir("root", 0755) == 0 && mkdir("upper", 0755) == 0 && mkdir("work", 0755) == 0 &&
	    ((g->writable_root &&
	         mount_overlay(ROOT_SOURCE, "root", lower, s->root_upper, s->root_work)) ||
	        mount_overlay(ROOT_SOURCE, "root", lower, open_place(AT_FDCWD, "upper"),
	            open_place(AT_FDCWD, "work"))) &&
	    chdir("root") == 0;
}

bool
root_begin(const struct cell *c, struct sources *s)
{
	/* Private, or what the host mounts later would turn up in the cell. */
	if (mount(NULL, "/", NULL, MS_PRIVATE | MS_REC, NULL) < 0 || !make_tmpfs(c, s))
		return fail_errno("can't mount in a user namespace");
	return !c->grant.image[0] || mount_image(&c->grant, s) ||
	    fail_errno("can't mount the image with overlayfs");
}

bool
set_mount_flags(const char *at, unsigned how, uint64_t set, uint64_t clear)
{
	struct mount_attr attr = { .attr_set = set, .attr_clr = clear };

	return mount_setattr(AT_FDCWD, at, how, &attr, sizeof(attr)) == 0 ||
	    fail_errno("mount_setattr on /%s", at);
}

/* Shut everything, submounts too, and then open only what the plan names. */
bool
root_restrict(const struct cell *c, const struct sources *sources)
{
	char size[32], tmpfs[32];

	/* The one tmpfs holds /tmp and all the other private directories. */
	snprintf(size, sizeof(size), "size=%" PRId64, c->grant.memory);
	snprintf(tmpfs, sizeof(tmpfs), FD, sources->tmpfs);
	if (c->grant.memory >= 0 && mount(NULL, tmpfs, NULL, MS_REMOUNT, size) < 0)
		return fail_errno("can't bound /tmp");

	bool ok = set_mount_flags(".", AT_RECURSIVE,
	              MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV, 0) &&
	    (!c->grant.writable_root || set_mount_flags(".", 0, 0, MOUNT_ATTR_RDONLY));
	for (const struct plan_step *s = c->plan.steps; ok && s < c->plan.steps + c->plan.n; s++) {
		uint64_t open = (step_is_writable(s) ? MOUNT_ATTR_RDONLY : 0) |
		    (s->kind == PLAN_DEVICE || s->kind == PLAN_TERMINALS ? MOUNT_ATTR_NODEV : 0);

		ok = !open || set_mount_flags(s->path + 1, 0, 0, open);
	}
	return ok;
}

/* This stacks the old root on the new one, from where it is taken away. */
bool
root_enter(void)
{
	return (syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0 &&
	           chdir("/") == 0) ||
	    fail_errno("pivot_root");
}
