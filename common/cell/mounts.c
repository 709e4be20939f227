/*
 * Carrying out the plan. The new root is our working directory, so a relative path is the cell's.
 * An image or a workspace may hold a link where a mount is to go, and no such link is followed.
 */
#include "common/cell/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

#include "common/base/dir.h"

struct fd_path {
	char s[32];
};

static struct fd_path
fd_path(int fd)
{
	struct fd_path path;

	snprintf(path.s, sizeof(path.s), FD, fd);
	return path;
}

static bool
bind(const char *source, const char *at)
{
	return mount(source, at, NULL, MS_BIND | MS_REC, NULL) == 0;
}

/* Remove what an image has here, unless it is of this type. The plan has seen to its parents. */
static bool
make_way(const struct cell *c, const char *at, mode_t type)
{
	struct stat st;

	return !c->grant.image[0] || lstat(at, &st) < 0 || (st.st_mode & S_IFMT) == type ||
	    remove_tree(AT_FDCWD, at);
}

static bool
make_directory(const struct cell *c, const char *at, mode_t mode)
{
	return make_way(c, at, S_IFDIR) && (mkdir(at, mode) == 0 || errno == EEXIST);
}

static bool
make_file(const struct cell *c, const char *at, struct str content, bool keep_old)
{
	AUTO_CLOSE int fd = make_way(c, at, S_IFREG)
	    ? open(at, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC | (keep_old ? 0 : O_TRUNC), 0644)
	    : -1;
	AUTO_BUF struct buf text = { 0 };

	buf_put(&text, content);
	return fd >= 0 && (!keep_old || read_rest(fd, 16 * MiB, &text)) &&
	    pwrite_all(fd, buf_str(&text), 0);
}

/* Open a mount point that the operator chose, making what is missing of it. */
static int
make_place(const char *path)
{
	const char *name;
	int fd = open_beneath(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);

	if (fd >= 0 || errno != ENOENT)
		return fd;

	AUTO_BUF struct buf above = { 0 };
	name = strrchr(path, '/');
	buf_put(&above, name ? bytes(path, (size_t)(name - path)) : str("."));
	AUTO_CLOSE int parent = make_place(buf_cstr(&above));
	name = name ? name + 1 : path;
	return parent >= 0 && mkdirat(parent, name, 0755) == 0
	    ? open_beneath(parent, name, O_PATH | O_DIRECTORY, 0)
	    : -1;
}

/* A new directory in the tmpfs, when that is not the root. */
static int
make_empty(const struct sources *sources, mode_t mode)
{
	struct token name = token_new();

	return mkdirat(sources->tmpfs, name.s, mode) == 0 ? open_place(sources->tmpfs, name.s) : -1;
}

static bool
mount_private(const struct cell *c, const struct sources *sources, const struct plan_step *s)
{
	mode_t mode = streq(s->path, c->grant.home) ? 0700 : 01777;
	const char *at = s->path + 1;

	return make_directory(c, at, mode) &&
	    bind(c->grant.image[0] ? fd_path(make_empty(sources, mode)).s : at, at);
}

static bool
mount_workspace(struct cell *c, const struct sources *s, const char *path)
{
	const int lower[] = { open_place(s->layers, c->grant.layers[0]),
		open_place(s->layers, c->grant.layers[1]) };
	AUTO_CLOSE int at = make_place(path);

	if (at < 0 || !c->grant.layers[0])
		return at >= 0 && bind(fd_path(s->upper).s, fd_path(at).s);
	/* Where it can't use its work directory, overlayfs mounts all the same, but read-only. */
	c->no_overlay = !mount_overlay("overlay", fd_path(at).s, lower, s->upper, s->work) ||
	    access(path, W_OK) < 0;
	return !c->no_overlay;
}

/* An overlay with no upper layer must have two lower ones. */
static bool
mount_tool(const struct cell *c, const struct sources *s, int tool, const char *path)
{
	AUTO_CLOSE int empty =
	    c->grant.image[0] ? make_empty(s, 0755) : open_place(AT_FDCWD, "." EMPTY_DIRECTORY);
	AUTO_CLOSE int at = make_place(path);

	return at >= 0 && mount_overlay("tool", fd_path(at).s, (int[]){ tool, empty }, -1, -1);
}

static bool
mount_cache(int cache, const char *path)
{
	AUTO_CLOSE int at = make_place(path);

	return at >= 0 && bind(fd_path(cache).s, fd_path(at).s);
}

static bool
mount_file(const struct cell *c, const char *source, const char *at)
{
	return make_way(c, at, 0) && mknod(at, S_IFREG | 0644, 0) == 0 && bind(source, at);
}

static bool
take_step(struct cell *c, const struct sources *sources, const struct plan_step *s, size_t i)
{
	const char *at = s->path + 1;

	switch (s->kind) {
	case PLAN_DIRECTORY:
		return make_directory(c, at, 0755);
	case PLAN_FILE:
	case PLAN_PREPEND:
		return make_file(c, at, s->size ? bytes(s->source, s->size) : str(s->source),
		    s->kind == PLAN_PREPEND);
	case PLAN_LINK:
		return make_way(c, at, 0) && symlink(s->source, at) == 0;
	case PLAN_HOST_DIRECTORY: /* read-only at once, or a mount point might be made on the host
	                           */
		return make_directory(c, at, 0755) && bind(s->source, at) &&
		    set_mount_flags(at, AT_RECURSIVE, MOUNT_ATTR_RDONLY, 0);
	case PLAN_HOST_FILE:
	case PLAN_DEVICE:
		return mount_file(c, s->source, at);
	case PLAN_FILE_TOOL:
		return mount_file(c, fd_path(sources->file_tool).s, at);
	case PLAN_TOOL:
		return mount_tool(c, sources, sources->steps[i], at);
	case PLAN_HIDE: /* what we can't reach, the workload can't either */
		return bind(s->source + 1, at) || errno == ENOENT ||
		    (errno == EACCES && access(at, F_OK) < 0);
	case PLAN_PRIVATE:
		return mount_private(c, sources, s);
	case PLAN_PROC: /* "ptraceable" hides init, whose memory was b-cell's */
		return make_directory(c, at, 0755) &&
		    mount("proc", at, "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC,
		        "hidepid=ptraceable") == 0;
	case PLAN_TERMINALS:
		return make_directory(c, at, 0755) &&
		    mount("devpts", at, "devpts", MS_NOEXEC, "ptmxmode=0666,mode=0620,max=256") ==
		    0;
	case PLAN_FIXED_WORKSPACE:
	case PLAN_WORKSPACE:
		return mount_workspace(c, sources, at);
	case PLAN_CACHE:
		return mount_cache(sources->steps[i], at);
	}
	return false;
}

static bool
blame(const struct plan_step *s)
{
	if (s->kind == PLAN_TOOL && errno == EINVAL)
		return fail(STATUS_UNSEALED,
		    "can't show %s through overlayfs; if something is mounted "
		    "beneath it, name the folders that are needed one by one",
		    s->source);
	if (errno == ELOOP || errno == ENOTDIR)
		return fail(
		    STATUS_UNSEALED, "can't mount at %s: a link or a file is in the way", s->path);
	return fail_errno("can't set up %s", s->path);
}

bool
plan_follow(struct cell *c, const struct sources *sources, const struct plan *plan, size_t from)
{
	umask(0);
	for (size_t i = from; i < plan->n; i++)
		if (!take_step(c, sources, &plan->steps[i], i))
			return blame(&plan->steps[i]);
	umask(022);
	return true;
}
