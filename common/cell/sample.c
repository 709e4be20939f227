/* Measuring a running cell from outside. All of it may change, or vanish, as it is read. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "common/base/dir.h"
#include "common/cell/meter.h"

enum {
	SECTOR = 512,
	SAMPLE_DEPTH = 64,
	STAT_FIELDS = 25
};

static void
count_file(const struct stat *st, struct usage *u)
{
	u->disk += st->st_blocks * SECTOR /
	    (int64_t)(S_ISREG(st->st_mode) && st->st_nlink ? st->st_nlink : 1);
	if (S_ISREG(st->st_mode) && st->st_size > u->file_size)
		u->file_size = st->st_size;
}

/* Several descriptors may be for one file. */
static bool
is_new(struct buf *seen, ino_t inode)
{
	for (size_t at = 0; at < seen->n; at += sizeof(inode))
		if (memcmp(seen->p + at, &inode, sizeof(inode)) == 0)
			return false;
	if (seen->n < 4096 * sizeof(inode)) /* beyond that, better too much than too slow */
		buf_put(seen, bytes(&inode, sizeof(inode)));
	return true;
}

/* A file that is open but deleted holds disk space that no walk finds. */
static bool
sample_descriptors(int process, struct buf *deleted, struct usage *u)
{
	AUTO_CLOSEDIR DIR *d = dir_open(process, "fd");
	int64_t count = 0;
	struct statfs fs;
	struct stat st;

	for (const char *name; d && (name = dir_next(d)); count++) {
		if (fstatat(dirfd(d), name, &st, 0) < 0 || !S_ISREG(st.st_mode) || st.st_nlink != 0)
			continue;

		AUTO_CLOSE int file = openat(dirfd(d), name, O_PATH | O_CLOEXEC);
		if (fstatfs(file, &fs) < 0 || !is_new(deleted, st.st_ino))
			continue;
		if (fs.f_type == TMPFS_MAGIC)
			u->nameless += st.st_blocks * SECTOR;
		else
			count_file(&st, u);
	}
	u->descriptors = count > u->descriptors ? count : u->descriptors;
	return d || errno != EACCES;
}

static void
sample_stat(int process, bool only_time, struct usage *u)
{
	enum {
		STATE = 3,
		UTIME = 14,
		STIME,
		CUTIME,
		CSTIME,
		THREADS = 20,
		RSS = 24
	};
	AUTO_BUF struct buf text = { 0 };
	int64_t field[STAT_FIELDS] = { 0 };
	char *p = file_read(process, "stat", 4 * KiB, &text) ? strrchr(buf_cstr(&text), ')') : NULL;

	for (int i = STATE; p && i < STAT_FIELDS && (p = strchr(p + 1, ' ')); i++)
		field[i] = strtoll(p, NULL, 10);
	u->cpu_ms += (field[UTIME] + field[STIME] + field[CUTIME] + field[CSTIME]) * 1000 /
	    sysconf(_SC_CLK_TCK);
	u->processes += only_time ? 0 : field[THREADS];
	u->memory += only_time ? 0 : field[RSS] * sysconf(_SC_PAGESIZE);
}

/* When a main thread has ended, its process shows memory and descriptors only through another. */
static int
open_live_thread(int process)
{
	if (faccessat(process, "cwd", F_OK, 0) == 0 || errno != ENOENT)
		return dup(process);

	AUTO_CLOSEDIR DIR *d = dir_open(process, "task");
	for (const char *name; d && (name = dir_next(d));) {
		AUTO_CLOSE int thread = openat(dirfd(d), name, O_PATH | O_DIRECTORY | O_CLOEXEC);

		if (faccessat(thread, "cwd", F_OK, 0) == 0)
			return take_fd(&thread);
	}
	return dup(process);
}

static int
next_process(DIR *d, const char **name)
{
	while (d && (*name = dir_next(d))) {
		int fd = **name >= '1' && **name <= '9'
		    ? openat(dirfd(d), *name, O_PATH | O_DIRECTORY | O_CLOEXEC)
		    : -1;

		if (fd >= 0)
			return fd;
	}
	return -1;
}

/* Init has the time of the orphans that it has reaped. The cell's /proc shows it to root alone. */
void
sample_init(pid_t init, struct usage *u)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d", (int)init);
	AUTO_CLOSE int process = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	sample_stat(process, true, u);
}

bool
sample_processes(int proc, struct usage *u)
{
	AUTO_CLOSEDIR DIR *d = dir_open(proc, ".");
	AUTO_BUF struct buf deleted = { 0 };
	bool whole = d != NULL;
	const char *name;

	for (int process; (process = next_process(d, &name)) >= 0; close(process)) {
		if (streq(name, "1"))
			continue;

		AUTO_CLOSE int thread = open_live_thread(process);
		struct usage of_thread = { 0 };
		sample_stat(process, true, u);
		sample_stat(thread, false, &of_thread);
		u->processes += of_thread.processes;
		u->memory += of_thread.memory;
		whole &= sample_descriptors(thread, &deleted, u);
	}
	return whole;
}

int64_t
sample_private_memory(int proc)
{
	static const char *const labels[] = { "\nPss_Anon:", "\nPss_Shmem:" };
	AUTO_CLOSEDIR DIR *d = dir_open(proc, ".");
	AUTO_BUF struct buf text = { 0 };
	struct usage hidden = { 0 };
	int64_t total = 0;
	const char *name;

	for (int process; (process = next_process(d, &name)) >= 0; close(process), text.n = 0) {
		AUTO_CLOSE int thread = open_live_thread(process);

		/* One that won't be looked into counts with all that it has resident. */
		if (!file_read(thread, "smaps_rollup", 64 * KiB, &text))
			sample_stat(thread, streq(name, "1"), &hidden);
		for (size_t i = 0; i < LEN(labels); i++) {
			const char *found = strstr(buf_cstr(&text), labels[i]);

			total += found ? strtoll(found + strlen(labels[i]), NULL, 10) * KiB : 0;
		}
	}
	return total + hidden.memory;
}

static bool
sample_tree(int dir, const char *name, int depth, struct usage *u)
{
	AUTO_CLOSEDIR DIR *d = depth < SAMPLE_DEPTH ? dir_open(dir, name) : NULL;
	bool whole = d || (depth < SAMPLE_DEPTH && errno != EACCES);
	struct stat st;

	while (d && (name = dir_next(d))) {
		if (fstatat(dirfd(d), name, &st, AT_SYMLINK_NOFOLLOW) < 0) {
			whole &= errno != EACCES;
			continue;
		}
		count_file(&st, u);
		if (S_ISDIR(st.st_mode))
			whole &= sample_tree(dirfd(d), name, depth + 1, u);
	}
	return whole;
}

bool
sample_disk(int dir, const char *name, struct usage *u)
{
	return sample_tree(dir, name, 0, u);
}
