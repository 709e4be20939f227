#pragma once

#include "common/receipt/receipt.h"
#include "common/store/manifest.h"

/* One receipt's outputs on their way into one tree. */
struct transfer {
	const struct store *store;
	struct arena *arena;
	int top;
	const char *workspace; /* the directory that the operator chose, with no link in its path */
	const char *path;      /* of `top`: the workspace, or the request's `dir` in it */

	struct manifest inputs;  /* the tree as it was admitted, at a chain's first step */
	struct manifest between; /* all that earlier steps made of it; a path may repeat */
	struct manifest wanted;  /* what is to be written or deleted */
	int64_t written, deleted, withheld;
};

/* select.c: fill t->wanted with what the globs cover, or with every change, less what is protected.
 */
bool transfer_select(
    struct transfer *, const struct json *record, const struct json *globs, bool everything);

/* protect.c */
struct protection {
	struct json *paths;    /* absolute; each with all that is beneath it */
	struct json *passages; /* directories on the way to those, made yet or not */
	const struct json *exceptions;
};

void protection_build(struct protection *, const struct transfer *, const struct json *record);
bool is_protected(const struct protection *, const struct transfer *, const struct entry *);

/* check.c: fails if anything is in the way, or a blob is bad. */
bool transfer_check(struct transfer *);

/* write.c */
bool transfer_write(struct transfer *);

/* stream.c: print a stored stream of the run: "stdin", "stdout" or "stderr". */
bool stream_print(const struct store *, const struct json *record, const char *name);
