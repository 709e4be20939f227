#include "common/store/state.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/error.h"

#define BOOT_ID "/proc/sys/kernel/random/boot_id"

/* A new directory's name is synced, so that what is later synced in it can be found again. */
static void
make_one(int at, const char *path)
{
	if (mkdirat(at, path, 0700) < 0)
		return;

	AUTO_CLOSE int made = openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int parent = openat(made, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	fsync(parent);
}

static int
open_or_make(int at, const char *path)
{
	AUTO_BUF struct buf prefix = { 0 };
	int fd = openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), cause = ENOENT;

	if (fd >= 0 || errno != ENOENT)
		return fd;
	for (const char *p = path; *p; p++) {
		buf_putc(&prefix, *p);
		if (p[1] == '/' || p[1] == '\0') {
			make_one(at, buf_cstr(&prefix));
			cause = errno == EEXIST || errno == ENOENT ? cause : errno;
		}
	}
	if ((fd = openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 && errno == ENOENT)
		errno = cause;
	return fd;
}

bool
state_open(struct state *s)
{
	struct stat st;

	if (!state_locate(s->path))
		return false;
	if ((s->fd = open_or_make(AT_FDCWD, s->path)) < 0)
		return fail(
		    STATUS_ERROR, "state directory %s: %s; " STATE_CURE, s->path, strerror(errno));

	/* In this order, since another tool may be making first use of it right now. */
	bool unused = faccessat(s->fd, "keys", F_OK, 0) < 0;
	if (fstat(s->fd, &st) < 0)
		return fail_errno("state directory %s", s->path);
	if (st.st_uid != geteuid() || (st.st_mode & S_ISVTX))
		return fail(STATUS_ERROR,
		    "state directory %s is not this user's alone; " STATE_CURE, s->path);
	if (!(st.st_mode & 077) || (unused && fchmod(s->fd, 0700) == 0))
		return true;
	return fail(STATUS_ERROR, "state directory %s: other users have access to it; chmod 700 it",
	    s->path);
}

int
state_dir(const struct state *s, const char *path)
{
	int fd = open_or_make(s->fd, path);

	if (fd < 0)
		error_set_errno("%s/%s", s->path, path);
	return fd;
}

bool
boot_id(char id[BOOT_ID_SIZE])
{
	static char known[BOOT_ID_SIZE];

	if (!known[0]) {
		AUTO_CLOSE int fd = open(BOOT_ID, O_RDONLY | O_CLOEXEC);

		memset(id, 0, BOOT_ID_SIZE);
		if (fd < 0 || !read_exact(fd, id, 36))
			return fail_errno(BOOT_ID);
		memcpy(known, id, BOOT_ID_SIZE);
	}
	memcpy(id, known, BOOT_ID_SIZE);
	return true;
}
