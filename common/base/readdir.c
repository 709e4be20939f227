/* Listing a directory: the part of dir.h that needs only POSIX. */
#include <errno.h>
#include <fcntl.h>

#include "common/base/dir.h"
#include "common/base/file.h"

DIR *
dir_open(int dir, const char *name)
{
	int fd = openat(dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *d = fd < 0 ? NULL : fdopendir(fd);

	if (!d)
		close_fd(&fd);
	return d;
}

const char *
dir_next(DIR *d)
{
	const struct dirent *e;

	do {
		errno = 0;
		e = readdir(d);
	} while (e && (streq(e->d_name, ".") || streq(e->d_name, "..")));
	return e ? e->d_name : NULL;
}

void
dir_close(DIR **d)
{
	int saved = errno;

	if (*d)
		closedir(*d);
	*d = NULL;
	errno = saved;
}
