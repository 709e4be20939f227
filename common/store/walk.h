/* Listing a hostile tree: by descriptor, under budgets, following no symbolic link. */
#pragma once

#include <sys/stat.h>

#include "common/store/manifest.h"

/* Sizes are apparent ones, so a sparse file counts in full. */
struct budget {
	int64_t files, bytes, depth, path;
};

extern const struct budget default_budget;

/* Add a file's size to *spent. Going over the budget of bytes is STATUS_REFUSED. */
bool budget_spend(const struct budget *, _Atomic int64_t *spent, int64_t size, const char *path);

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
};

/*
 * Append every entry beneath `top`, unsorted and unhashed. What is neither file, link nor
 * directory, or can't be listed, is ENTRY_OMITTED. A spent budget is STATUS_REFUSED.
 */
bool tree_walk(int top, const struct walk *, struct manifest *);

/* Take size, times and identity from a stat, and the type too if it is one that we keep. */
void entry_from_stat(struct entry *, const struct stat *);
/* Open a file that is not a link, FIFO or device in disguise. Reports through errno. */
int entry_open(int top, const char *path, struct stat *);
/* Reports through errno. */
bool entry_read_link(int top, const char *path, char target[PATH_MAX]);
/* Set an entry's size and digest from what is at its path. */
bool entry_hash(int top, struct entry *);
