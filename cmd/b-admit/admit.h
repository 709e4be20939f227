#pragma once

#include "common/record/record.h"
#include "common/store/snapshot.h"
#include "common/store/walk.h"

struct admit {
	struct store store;
	struct snapshots snapshots;
	int seen; /* store/seen: what is remembered of each workspace */
	struct stat private[PRIVATE_PATHS_MAX]; /* state directories and the key, which no cell may
	                                           see */
	size_t private_count;
};

/* main.c */
bool admit_open(struct admit *);

/* diff.c: the verb, which takes main()'s argv. */
int diff_main(char **argv);

/* from.c: snapshot the tree that context.from names, and return `inputs`. */
struct json *admit_from(const struct admit *, const struct record *);

/* admit.c */
bool within_private(const struct admit *, int dir);
bool admit_work(void *admit, struct record *);

/* directory.c: snapshot the directory `top`, whose path this is, and return `inputs`. */
struct json *admit_directory(
    const struct admit *, struct arena *, const struct budget *, int top, const char *path);

/* inputs.c: fill in `inputs` for a published snapshot, whose sorted manifest is `tree`. */
bool inputs_describe(
    const struct admit *, const struct summary *, const struct manifest *tree, struct json *inputs);
/* Set inputs.omitted from the entries that are ENTRY_OMITTED, before they are dropped. */
void inputs_note_omitted(const struct manifest *tree, struct json *inputs);

/* git.c: set inputs.git and inputs.commit from the snapshot's own files. */
void git_describe(const struct snapshot_reader *, const struct manifest *, struct json *inputs);
bool outside_git(const struct entry *);
