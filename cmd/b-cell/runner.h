#pragma once

#include "cmd/b-cell/cell.h"
#include "common/store/snapshot.h"

struct runner {
	struct store store;
	struct snapshots snapshots;
	int live[3]; /* from --stdio, or -1 */

	struct arena arena;
	struct plan host;
	struct json *system;
	bool no_overlay; /* it would not mount once, and is not tried again */

	/* What the last run left for runner_tidy(). */
	struct scratch scratch;
};

/* runner.c */
bool runner_open(struct runner *);
bool runner_work(void *runner, struct record *);
void runner_tidy(void *runner, bool last);

/* workspace.c: what the cell gets at /workspace. */
struct workspace {
	struct summary inputs;
	struct snapshot_reader reader;
	struct layers layers;
	int upper;
};

bool workspace_open(const struct runner *, const struct record *, struct workspace *);
/* Give it a writable layer, or else a writable copy, in the runner's scratch directory. */
bool workspace_prepare(const struct runner *, struct arena *, bool copy, struct workspace *);
void workspace_close(struct workspace *);

/* outputs.c: store what the workload changed, and describe it in `run`. */
bool outputs_collect(const struct runner *, const struct workspace *, const struct json *globs,
    struct unsynced *, struct json *run);

/* changes.c: list, with their digests, the differences that a finished layer makes to `inputs`. */
bool changes_find(int upper, bool is_copy, struct manifest *inputs, struct manifest *changes);

/* exe.c: hash the file that the cell is about to execute. Reports through errno. */
bool exe_hash(const struct runner *, const struct cell *, struct digest *);

/* system.c: what the workload gets from the host that no digest covers. */
struct json *system_describe(struct arena *, const struct plan *);
