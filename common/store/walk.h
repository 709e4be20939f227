/* Listing a hostile tree: by descriptor, under budgets, following no symbolic link. */
#pragma once

#include <sys/stat.h>

#include "common/store/budget.h"
#include "common/store/manifest.h"

struct walk {
	struct budget budget;
	/* Files and directories to leave out, wherever they turn up. */
	const struct stat *omit;
	size_t omit_count;
	/*
	 * The tree is a cell's finished writable layer. Whiteouts and opaque directories mean what
	 * they do to overlayfs, and what the workload made unreadable is made readable again.
	 */
	bool is_layer;
	/* Optional, and called on several threads: more to leave out, and whom to tell of the rest.
	 */
	bool (*skip)(const void *context, const char *path);
	const void *context;
	void (*tell)(int64_t files, int64_t bytes);
};

/*
 * Append every entry beneath `top`, unsorted and unhashed. What is neither file, link nor
 * directory, or can't be listed, is ENTRY_OMITTED. What the budget excludes is not looked at.
 */
bool tree_walk(int top, const struct walk *, struct manifest *);
/* Hold a tree that is listed already to a budget. */
bool manifest_within(const struct manifest *, const struct budget *);

/* Take size, times and identity from a stat, and the type too if it is one that we keep. */
void entry_from_stat(struct entry *, const struct stat *);
/* Open a file that is not a link, FIFO or device in disguise. Reports through errno. */
int entry_open(int top, const char *path, struct stat *);
/* Reports through errno. */
bool entry_read_link(int top, const char *path, char target[PATH_MAX]);
/* Set an entry's size and digest from what is at its path. */
bool entry_hash(int top, struct entry *);
