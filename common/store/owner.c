#include "common/store/owner.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"

static struct owner owner;

/* Root in a user namespace may have no other user to become. */
static bool
nobody_exists(const char *map_file)
{
	AUTO_BUF struct buf map = { 0 };

	if (!file_read(AT_FDCWD, map_file, 64 * KiB, &map))
		return true;
	for (char *p = buf_cstr(&map);;) {
		unsigned long long first = strtoull(p, &p, 10);
		UNUSED unsigned long long outside = strtoull(p, &p, 10);
		unsigned long long count = strtoull(p, &p, 10);

		if (count == 0 || (first <= OVERFLOW_ID && OVERFLOW_ID - first < count))
			return count != 0;
	}
}

static void
choose(void)
{
	if (geteuid() == 0 && nobody_exists("/proc/self/uid_map") &&
	    nobody_exists("/proc/self/gid_map"))
		owner = (struct owner){ OVERFLOW_ID, OVERFLOW_ID, true };
	else
		owner = (struct owner){ geteuid(), getegid(), false };
}

const struct owner *
workload_owner(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, choose);
	return &owner;
}

bool
give_to_workload(int dir, const char *name)
{
	const struct owner *o = workload_owner();

	return !o->other ||
	    fchownat(dir, name, o->uid, o->gid, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0;
}
