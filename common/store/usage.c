#include "common/store/usage.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/dir.h"

/* Each level holds a descriptor. */
enum {
	MEASURE_DEPTH = 512
};

static int64_t
usage_at(int dir, const char *name, int depth)
{
	struct stat st;

	if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;

	int64_t total = st.st_blocks * 512;
	AUTO_CLOSEDIR DIR *d =
	    S_ISDIR(st.st_mode) && depth < MEASURE_DEPTH ? dir_open(dir, name) : NULL;
	for (const char *child; d && (child = dir_next(d));)
		total += usage_at(dirfd(d), child, depth + 1);
	return total;
}

int64_t
disk_usage(int dir, const char *name)
{
	return usage_at(dir, name, 0);
}

/* The tally is a file with one byte for each unit: appending needs no lock, nor reading a sum. */
void
tally_add(const struct store *s, int64_t size)
{
	static const char marks[4 * KiB];
	int64_t left = (size + TALLY_UNIT - 1) / TALLY_UNIT;

	while (left > 0 && write_all(s->tally, bytes(marks, (size_t)min64(left, sizeof(marks)))))
		left -= (int64_t)sizeof(marks);
}

int64_t
tally_read(const struct store *s)
{
	struct stat st;

	return fstat(s->tally, &st) == 0 ? st.st_size * TALLY_UNIT : 0;
}

void
tally_clear(const struct store *s)
{
	UNUSED int counted_twice_at_worst = ftruncate(s->tally, 0);
}
