/* A cell's broker, as b-cell sees it. common/egress/link.h says how they talk. */
#pragma once

#include "common/cell/cell.h"
#include "common/leak/scrub.h"
#include "common/runner/tripwire.h"

struct egress {
	pid_t pid; /* 0 if the run has no broker */
	int control, calls, notes;
	bool ended;
	int status;                 /* as wait(2) gave it, once it has */
	struct scrubber revealable; /* the secrets that the workload may ask for */
};

#define NO_EGRESS ((struct egress){ .control = -1, .calls = -1, .notes = -1 })

/* egress.c: start one if the grant has a way out, and add to the order what the cell needs. */
bool egress_start(struct egress *, const struct store *, const struct record *,
    const struct tripwire *, struct json *known, struct json *order);
/* Give it the cell's listeners, and keep no copy: if it dies, they close. */
bool egress_attach(struct egress *, struct cell *);
/* Has it stopped of its own accord, and not by dying? Then the run must end. */
bool egress_halted(struct egress *);
/* End it, if that has not been done. Returns whether it ended well. */
bool egress_stop(struct egress *);
void egress_close(struct egress *);

/* calls.c: describe its calls in `run`, and add the labels that they brought. */
bool calls_collect(
    struct egress *, const struct store *, struct unsynced *, struct tripwire *, struct json *run);
/* A fetch has one call, and its fate is the request's. */
bool calls_judge_fetch(const struct json *run);

/* mask.c: scrub the changed files, in the cell's layer, before they are stored. */
bool mask_files(const struct scrubber *, int upper, struct json *run);
