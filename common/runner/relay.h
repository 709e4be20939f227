/* A workload's life as b-cell sees it: carrying its streams and signals until it has ended. */
#pragma once

#include "common/cell/meter.h"
#include "common/permit/permit.h"
#include "common/runner/capture.h"
#include "common/runner/egress.h"
#include "common/runner/terminal.h"
#include "common/runner/tripwire.h"

/* Each can end the run. */
struct watchers {
	struct meter *meter; /* NULL for a guest, which has its own */
	struct permit *permit;
	struct tripwire *tripwire;
	struct egress *egress;
};

struct relay {
	int live[3]; /* the caller's own streams, or -1 */
	struct capture captures[3];
	struct scrubbing scrubbing[3];
	struct str unsent; /* standard input that the pipe has yet to take */
	bool input_ended;
	int trouble[3]; /* errno, if the caller's stream failed; EPIPE if its reader left */

	struct cell *cell;
	struct watchers by;
	struct terminal terminal;
	int64_t give_up_at; /* by when init should long have ended it all */
	int cancelled_by;   /* a signal, or 0 */

	/* How it went: */
	struct report end;
	bool over, reported; /* the cell has no more to say; and it said how the run ended */
	bool revoked;        /* its permit stopped standing */
	int exec_errno;
	int64_t taken; /* of the input, if a guest has said how much */
};

struct input {
	struct str stored; /* unless its .p is NULL, it takes the place of the caller's own */
	const char *salt;  /* for the digest of the caller's own; NULL for a random one */
};

/* Release the cell. Input is always salted. */
void relay_start(struct relay *, struct cell *, struct watchers, const int live[3], struct input,
    bool salt_output);
/* Return when no process of the workload is left. */
bool relay_run(struct relay *);
/* Store the streams, and describe in `run` those that it does not describe already. */
bool relay_finish(struct relay *, const struct store *, struct unsynced *, struct json *run);
