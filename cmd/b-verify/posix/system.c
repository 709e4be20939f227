#include "common/base/system.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

size_t
usable_cores(void)
{
	return (size_t)max64(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

/* b-verify starts no program, so nothing can inherit an end between these calls. */
bool
private_pipe(int ends[2])
{
	return pipe(ends) == 0 && fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0 &&
	    fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0;
}

int
anonymous_file(const char *purpose UNUSED)
{
	FILE *file = tmpfile();

	if (!file)
		return -1;

	int fd = fcntl(fileno(file), F_DUPFD_CLOEXEC, 0);
	fclose(file);
	return fd;
}
