#include "common/base/system.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

size_t
usable_cores(void)
{
	cpu_set_t set;

	return sched_getaffinity(0, sizeof(set), &set) == 0 ? (size_t)CPU_COUNT(&set) : 1;
}

bool
private_pipe(int ends[2])
{
	return pipe2(ends, O_CLOEXEC) == 0;
}

int
anonymous_file(const char *purpose)
{
	return memfd_create(purpose, MFD_CLOEXEC);
}
