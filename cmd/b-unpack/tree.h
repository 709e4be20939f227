/*
 * The tree that is being unpacked. Paths are clean and relative, and the kernel resolves them
 * beneath the top, so no entry can land elsewhere. A directory's time is what the archive last
 * said, or else 0, so that the result never depends on when it was made.
 */
#pragma once

#include <sys/stat.h>

#include "common/store/budget.h"

struct tree {
	int top;
	/* Links on the way to an entry are followed as in a chroot, and hard links stay such. */
	bool is_root;
	const char *folder; /* if set, only this folder of the archive is wanted */
	bool folder_found;
	const struct budget *budget;
	struct spending spent, skipped;

	unsigned layer; /* an image's, from 1 up; or 0, and whiteouts are ordinary files */
	void *fresh;    /* for tsearch(3): the names that this layer has made */
};

/* Where an entry goes. */
struct spot {
	const char *path, *name;
	int dir;
	struct stat dir_stat;
};

#define AUTO_SPOT __attribute__((cleanup(spot_close)))

/* tree.c */
bool tree_create(struct tree *, int dir, const char *name);
/* Make the directories that lead to the path, if `make`, and open the last. */
bool spot_open(struct tree *, const char *path, bool make, struct spot *);
/* Give the directory its time back. */
void spot_close(struct spot *);
/* Each replaces what is there, but for a directory that is to remain one. */
int spot_make_file(const struct spot *, bool executable);
bool spot_make_directory(const struct spot *);
bool spot_make_symlink(const struct spot *, const char *target);
bool spot_make_fifo(const struct spot *);
bool spot_make_hard_link(struct tree *, const struct spot *, const char *target);
bool spot_date(const struct spot *, struct timespec mtime);
bool cant_unpack(const char *path);

/* whiteout.c */
void layer_begin(struct tree *);
/* Spare what is at this spot from the whiteouts of its own layer. */
void layer_note(struct tree *, const struct spot *);
bool is_whiteout(const struct tree *, const char *path);
bool whiteout_apply(struct tree *, const char *path);
