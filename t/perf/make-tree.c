/* usage: make-tree DIRECTORY FILES BYTES. Fill a new directory with files, fifty to a folder. */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/text.h"

enum {
	FAN = 50
};

static bool
make_file(int64_t i, int64_t size)
{
	static char block[MiB];
	char path[96];
	int n = snprintf(path, sizeof(path), "package%" PRId64, i / FAN / FAN);

	if (i % ((int64_t)FAN * FAN) == 0)
		mkdir(path, 0777);
	n += snprintf(path + n, sizeof(path) - (size_t)n, "/module%" PRId64, i / FAN % FAN);
	if (i % FAN == 0)
		mkdir(path, 0777);
	snprintf(path + n, sizeof(path) - (size_t)n, "/source%" PRId64 ".c", i % FAN);

	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	unsigned char seed[randombytes_SEEDBYTES] = { 0 };
	memcpy(seed, &i, sizeof(i));
	randombytes_buf_deterministic(block, (size_t)min64(size, MiB), seed);
	while (size > 0 && write_all(fd, bytes(block, (size_t)min64(size, MiB))))
		size -= MiB;
	return fd >= 0 && size <= 0;
}

int
main(int argc, char **argv)
{
	int64_t files, size;

	if (argc != 4 || !text_to_int(str(argv[2]), &files) || !text_to_int(str(argv[3]), &size))
		errx(2, "usage: make-tree DIRECTORY FILES BYTES");
	if (mkdir(argv[1], 0777) < 0 || chdir(argv[1]) < 0)
		err(1, "%s", argv[1]);
	for (int64_t i = 0; i < files; i++)
		if (!make_file(i, size))
			err(1, "%s", argv[1]);
	return 0;
}
