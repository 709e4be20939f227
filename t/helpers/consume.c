/*
 * consume WHAT AMOUNT SECONDS: use so much of something, and keep it for so long. The amount is
 * in MiB, but is milliseconds for `cpu` and a count for `threads`.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "common/base/base.h"

enum {
	SHARERS = 7
};

static void *
map(int64_t mebibytes, int protection, int flags, int fd)
{
	void *p = mmap(NULL, (size_t)(mebibytes * MiB), protection, flags, fd, 0);

	if (p == MAP_FAILED)
		err(1, "mmap");
	return p;
}

static void
touch(int64_t mebibytes, int flags)
{
	memset(map(mebibytes, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1), 1,
	    (size_t)(mebibytes * MiB));
}

static void
use_private(int64_t mebibytes)
{
	touch(mebibytes, MAP_PRIVATE);
}

/* RLIMIT_DATA does not count this. */
static void
use_shared(int64_t mebibytes)
{
	touch(mebibytes, MAP_SHARED);
}

/* The same pages, resident in several processes. */
static void
use_forked(int64_t mebibytes)
{
	use_private(mebibytes);
	for (int i = 0; i < SHARERS && fork() > 0; i++)
		continue;
}

/* As Node and the JVM do. */
static void
use_addresses(int64_t mebibytes)
{
	map(mebibytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
}

static void
fill(int fd, int64_t mebibytes)
{
	static char block[MiB];

	for (int64_t i = 0; i < mebibytes; i++)
		if (write(fd, block, sizeof(block)) != sizeof(block))
			err(1, "write");
}

static void
use_memfd(int64_t mebibytes)
{
	fill(memfd_create("held", 0), mebibytes);
}

/* A file in the current directory that has no name. */
static void
use_deleted(int64_t mebibytes)
{
	int fd = open("deleted", O_RDWR | O_CREAT, 0600);

	unlink("deleted");
	fill(fd, mebibytes);
}

static void
use_cpu(int64_t ms)
{
	while (clock() / (CLOCKS_PER_SEC / 1000) < ms)
		continue;
}

static void *
idle(void *nothing)
{
	pause();
	return nothing;
}

static void
use_threads(int64_t count)
{
	pthread_t thread;

	for (int64_t i = 1; i < count; i++)
		if (pthread_create(&thread, NULL, idle, NULL) != 0)
			errx(1, "no thread after %d", (int)i);
}

int
main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*use)(int64_t amount);
	} ways[] = { { "private", use_private }, { "shared", use_shared }, { "forked", use_forked },
		{ "addresses", use_addresses }, { "memfd", use_memfd }, { "deleted", use_deleted },
		{ "cpu", use_cpu }, { "threads", use_threads } };

	for (size_t i = 0; argc == 4 && i < LEN(ways); i++) {
		if (!streq(argv[1], ways[i].name))
			continue;
		ways[i].use(strtol(argv[2], NULL, 10));
		sleep((unsigned)strtol(argv[3], NULL, 10));
		return 0;
	}
	errx(2, "usage: consume WHAT AMOUNT SECONDS");
}
