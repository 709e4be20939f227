#include <fcntl.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "common/base/dir.h"
#include "common/base/error.h"
#include "common/store/state.h"

/* Far longer than the moment between making a scratch directory and locking it. */
enum {
	SWEEP_AFTER_SECONDS = 60
};

bool
scratch_new(int tmp, struct scratch *s)
{
	*s = (struct scratch){ .fd = -1, .name = token_new() };
	if (mkdirat(tmp, s->name.s, 0700) == 0 &&
	    (s->fd = openat(tmp, s->name.s, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0 &&
	    flock(s->fd, LOCK_EX) == 0)
		return true;
	close_fd(&s->fd);
	return fail_errno("can't make a scratch directory in the state directory");
}

void
scratch_drop(int tmp, struct scratch *s)
{
	if (s->fd >= 0)
		remove_tree(tmp, s->name.s);
	close_fd(&s->fd);
}

void
scratch_sweep(int tmp)
{
	AUTO_CLOSEDIR DIR *d = dir_open(tmp, ".");
	struct stat st;

	for (const char *name; d && (name = dir_next(d));) {
		if (fstatat(tmp, name, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
		    st.st_mtime > time(NULL) - SWEEP_AFTER_SECONDS)
			continue;

		AUTO_CLOSE int fd = openat(tmp, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
		if (S_ISLNK(st.st_mode) || (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0))
			remove_tree(tmp, name);
	}
}
