/*
 * A cell is two processes of ours. The first, init, enters new namespaces, builds the file
 * system, gives up all privilege, and stays as process 1 to keep time and to end the others. The
 * second raises the remaining walls, waits until b-cell has inspected it from outside, and then
 * becomes the workload.
 *
 * Most of that is the same for every request, so a cell is begun before its record comes, and
 * waits, blank, for an order. It serves that one order and no other.
 */
#pragma once

#include <signal.h>

#include "common/base/error.h"
#include "common/cell/cgroup.h"
#include "common/cell/plan.h"
#include "common/store/store.h"

/* How long a workload has between SIGTERM, or the signal that cancelled it, and SIGKILL. */
enum {
	GRACE_MS = 2000
};

/* What b-cell may send init, besides the signals that cancel a run. */
enum {
	SIGNAL_KILL_ALL = SIGUSR1,
	SIGNAL_RESUME = SIGUSR2
};

struct cell {
	struct shape shape;
	const struct plan *host;
	int64_t born_ms;
	struct scratch scratch; /* its name is the nonce in every report */
	int upper;              /* the writable layer, in there */
	int ours[3], theirs[3]; /* the ends of the workload's pipes */
	int channel;            /* each side's own end */
	int order;              /* a file in memory */
	pid_t init, workload;   /* as b-cell sees them */
	bool remote;            /* it is in a guest, and `init` is a process that speaks for it */

	struct cgroup cgroup;
	int terminal;     /* b-cell's master end, if the workload has one */
	int listeners[2]; /* for the broker, until b-cell has passed them on */
	int renames;      /* init's seccomp listener, or -1 */

	/* From the order, on each side: */
	struct grant grant;
	struct plan plan;

	int64_t released_ms;
	int landlock_abi;
	enum wall missing; /* set with a failure of STATUS_UNSEALED */
	bool no_overlay;   /* set with a failure that a copy would cure */
};

/* What the cell's processes say on the channel. It closes when the workload is executed. */
enum report_kind {
	REPORT_READY,    /* `value` is the Landlock ABI */
	REPORT_TERMINAL, /* its master end comes along */
	REPORT_LISTENER, /* it comes along, and `value` is its index */
	REPORT_NO_WALL,  /* `value` is the wall */
	REPORT_NO_OVERLAY,
	REPORT_FAILURE,   /* `value` is a status */
	REPORT_NO_EXEC,   /* `value` is errno */
	REPORT_STOPPED,   /* the workload, on its terminal */
	REPORT_ENDED,     /* `value` is a wait status; no other process is left */
	REPORT_TIMED_OUT, /* the same, after the timeout */
	REPORT_CANCELLED, /* the same, after a signal from b-cell */
};

struct report {
	struct token nonce;
	enum report_kind kind;
	int value;
	int64_t wall_ms;         /* since the release */
	int64_t cpu_ms, largest; /* of the processes that have been waited for; their peak memory */
	char text[512];
};

/* launch.c, outside. */
void cell_clear(struct cell *);
/* Begin a blank cell. After a failure too, it must be disposed of. */
bool cell_begin(struct cell *, const struct store *, const struct plan *host, struct shape);
/* Begin one that is made for this order, as a bespoke one must be. */
bool cell_begin_for(
    struct cell *, const struct store *, const struct plan *host, const struct json *order);
/* Give it its pipes and channel, and fork into new namespaces. `init` is 0 in the child. */
bool cell_fork(struct cell *);
/* Give the child its ids, and tell it so. */
bool cell_map_ids(struct cell *);
/* Put it under its limits, and let it go on. */
bool cell_order(struct cell *, const struct json *order);
/* On both sides. */
bool cell_take_order(struct cell *, struct arena *, const struct json *order);
bool cell_await_ready(struct cell *);
/* Have the kernel pick the workload first, when memory runs out. */
bool cell_expose_to_oom(const struct cell *);
void cell_release(const struct cell *);
/* Wait for a report. Fails if the cell has died. */
bool cell_receive(struct cell *, struct report *, pid_t *sender);
/* Fail with what a REPORT_FAILURE says. */
bool report_fail(const struct report *);
/* Kill it and wait until no process of it is left. */
void cell_kill(struct cell *);
/* Kill it, and remove all that it had. This leaves it clear. */
void cell_dispose(struct cell *, const struct store *);
/* Put the wall's name before the last failure, which becomes STATUS_UNSEALED. Returns false. */
bool cell_lacks(struct cell *, enum wall);

/* observe.c, outside: check what the kernel says of the waiting workload, and describe it. */
bool cell_observe(struct cell *, struct json *isolation);

/* init.c, inside. */
_Noreturn void cell_init(struct cell *);

/* exe.c: the policy can't look into an image or a guest, so resolve the order's bare name there. */
void order_find_exe(int root, const char *path, struct json *order);

/* clock.c: if an order sets the clock, name the library that does it, and set its variables. */
bool order_clock(struct json *order);

/* advice.c: what this host's settings say of why a wall failed so, and the cure; or NULL. */
const char *wall_advice(enum wall, const char *failure);

/* walls.c, for both sides. */
struct namespace
{
	enum wall wall;
	int flag;
	const char *name; /* in /proc/PID/ns, and in the sysctl that limits it */
};

/* Init is born into the first two, and makes the others itself while b-cell gets on. */
enum {
	NAMESPACES_AT_BIRTH = 2,
	NAMESPACE_COUNT = 7
};

extern const struct namespace namespaces[NAMESPACE_COUNT];
/* Fail with what errno means for this namespace, and the cure. */
bool namespace_refused(const struct namespace *);
struct str filter_of(const struct grant *);

static inline bool
wants_namespace(const struct cell *c, const struct namespace *ns)
{
	return !is_waived(&c->grant, ns->wall) && (ns->wall != WALL_NET_NS || !c->shape.network);
}
