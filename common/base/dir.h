/* Directories that someone hostile may have filled. These report through errno. */
#pragma once

#include <dirent.h>
#include <sys/stat.h>

#include "common/base/base.h"

#define AUTO_CLOSEDIR __attribute__((cleanup(dir_close)))

/* openat2(2), always with O_CLOEXEC. */
int open_resolved(int dir, const char *path, int flags, mode_t, uint64_t resolve);
/* Open a path that stays beneath `dir` and passes through no symbolic link. */
int open_beneath(int dir, const char *path, int flags, mode_t);
/* Open the directory that holds `path` in the same way, and point *name at the last part. */
int open_parent(int dir, const char *path, const char **name);

/* List the directory `name` in `dir`, which may be ".". */
DIR *dir_open(int dir, const char *name);
/* The next name but "." and "..". At the end, NULL with errno 0. */
const char *dir_next(DIR *);
void dir_close(DIR **);

/* Is the open directory this one, or beneath it? */
bool dir_is_within(int dir, const struct stat *outer);

/* Remove a tree of any depth and any modes, following no symbolic link. */
bool remove_tree(int dir, const char *name);

static inline bool
same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static inline bool
same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}
