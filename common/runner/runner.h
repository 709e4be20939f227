/*
 * A runner takes a record from its permit to its stored outputs. Where the cell stands is the
 * business of a venue: b-cell's is this host, and b-vm's is a guest.
 */
#pragma once

#include "common/base/cli.h"
#include "common/record/filter.h"
#include "common/runner/relay.h"
#include "common/store/snapshot.h"

/* The first member of its venue's own state. */
struct runner {
	const struct venue *venue;
	struct store store;
	struct snapshots snapshots;
	int live[3]; /* from --stdio, or -1 */
	bool terminal;
};

/* What the cell gets at /workspace. */
struct workspace {
	struct summary inputs;
	struct snapshot snapshot;
	struct snapshot_reader reader;
	bool is_copy;
	int upper, scratch; /* the cell's */
};

struct run {
	struct runner *runner;
	struct record *record;
	struct json *section, *order;
	struct input input;
	struct permit *permit;

	struct workspace workspace;
	struct snapshot_reader image;
	struct caches caches;
	struct meter meter;
	struct tripwire tripwire;
	struct egress egress;
	struct relay relay;
	bool lacks_private;

	/* From the venue: */
	struct cell cell;
	struct json *system;
	struct digest exe;
	int exe_errno; /* if there is no such file to hash */
};

struct venue {
	/* Optional: may this record be run here at all? */
	bool (*accepts)(struct run *);
	/* Sync the permit, and leave a checked cell that is waiting to be released. */
	bool (*build)(struct run *);
	/* Optional: the command has just been let go. */
	void (*released)(struct run *);
	/* After the relay: describe what was used. Fails if the writable layer is not to be had. */
	bool (*settle)(struct run *);
	/* Last, however it went: see to the cell. */
	void (*clear)(struct run *);
};

/* runner.c */
bool runner_open(struct runner *);
bool runner_work(void *runner, struct record *);
/* Say in `run` that nothing ran for want of this wall. Returns false. */
bool run_lacks(struct run *, enum wall);

/* options.c */
enum {
	FLAG_STDIO = FLAG_LONG,
	FLAG_VENUE /* a tool numbers its other flags from here */
};

extern const struct flag runner_flags[];
void runner_take_flag(struct runner *, struct filter *, const struct cli *);
void runner_check_flags(const struct runner *, const struct filter *, const struct cli *);

/* workspace.c */
bool workspace_open(const struct runner *, const struct record *, struct workspace *);
/* Say in the order whether the cell gets the snapshot's layers, or a copy. */
void workspace_order(const struct workspace *, struct json *order);
/* Make the cell's writable layer fit the snapshot, or else fill it with that copy. */
bool workspace_prepare(const struct runner *, const struct cell *, struct workspace *);

/* After the run: the folders that were made for caches are none of the workload's changes. */
void workspace_forget_mount_points(const struct workspace *, const struct plan *);

/* taint.c: *known becomes the values in the secret files, if anything will need them. */
bool taint_store(const struct runner *, const struct record *, const struct workspace *,
    struct permit *, struct json **known);

/* private.c. The path is NULL if the grant has no private output. */
const char *private_path(const struct record *);
bool private_check(const struct record *, const struct workspace *);
/* Move it from the layer to the store, or else set run->lacks_private. */
bool private_take(struct run *, struct unsynced *);

/* outputs.c: store what the workload changed, and describe it in the record's `run`. */
bool outputs_collect(
    const struct runner *, const struct workspace *, const struct json *record, struct unsynced *);

/* changes.c: list, with their digests, the differences that a finished layer makes to `inputs`. */
bool changes_find(int upper, bool is_copy, struct manifest *inputs, struct manifest *changes);
