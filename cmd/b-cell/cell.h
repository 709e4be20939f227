/*
 * A cell is two processes of ours. The first, init, is born into new namespaces, builds the file
 * system, gives up all privilege, and stays as process 1 to keep time and to end the others. The
 * second raises the remaining walls, waits until b-cell has inspected it from outside, and then
 * becomes the workload.
 */
#pragma once

#include "cmd/b-cell/plan.h"
#include "common/record/cell.h"

/* How long a workload has between SIGTERM, or the signal that cancelled it, and SIGKILL. */
enum {
	GRACE_MS = 2000
};

struct cell {
	const struct grant *grant;
	const struct plan *plan;
	const struct layers *layers;
	const char *nonce;
	int streams[3]; /* the workload's ends of its pipes */

	int channel;          /* each side's own end */
	pid_t init, workload; /* as b-cell sees them */
	int landlock_abi;
	enum wall missing; /* set with a failure of STATUS_UNSEALED */
	bool no_overlay;   /* set with a failure that a copy would cure */
};

/* What the cell's processes say on the channel. It closes when the workload is executed. */
enum report_kind {
	REPORT_READY,   /* `value` is the Landlock ABI */
	REPORT_NO_WALL, /* `value` is the wall */
	REPORT_NO_OVERLAY,
	REPORT_FAILURE,   /* `value` is a status */
	REPORT_NO_EXEC,   /* `value` is errno */
	REPORT_ENDED,     /* `value` is a wait status; no other process is left */
	REPORT_TIMED_OUT, /* the same, after the timeout */
};

struct report {
	struct token nonce;
	enum report_kind kind;
	int value;
	char text[512];
};

/* launch.c, outside. The working directory is the state directory. */
bool cell_start(struct cell *);
bool cell_await_ready(struct cell *);
bool cell_release(const struct cell *);
/* Wait for a report. Fails if the cell has died. */
bool cell_receive(const struct cell *, struct report *, pid_t *sender);
/* Kill it and wait until no process of it is left. */
void cell_kill(struct cell *);
/* Put the wall's name before the last failure, which becomes STATUS_UNSEALED. Returns false. */
bool cell_lacks(struct cell *, enum wall);

/* observe.c, outside: check what the kernel says of the waiting workload, and describe it. */
bool cell_observe(struct cell *, struct json *isolation);

/* init.c, inside. */
_Noreturn void cell_init(struct cell *);

/* mounts.c, inside. The layers are opened first, while the state directory is still open to us. */
struct open_layers {
	int lower[2], upper, work;
};

#define ROOT_SOURCE "bulkhead"

bool layers_open(const struct layers *, struct open_layers *);
bool root_build(struct cell *, const struct open_layers *);
bool root_enter(void);

/* walls.c, inside; but filter_of() on both sides. */
bool become_user(const struct grant *);
bool raise_loopback(void);
bool fix_identity(const struct grant *);
bool drop_capabilities(void);
bool load_seccomp(const struct grant *);
bool set_limits(const struct grant *);
bool enter_landlock(struct cell *);
struct str filter_of(const struct grant *);

struct namespace
{
	enum wall wall;
	int flag;
	const char *name; /* in /proc/PID/ns, and in the sysctl that limits it */
};

enum {
	NAMESPACE_COUNT = 7
};
extern const struct namespace namespaces[NAMESPACE_COUNT];

static inline bool
wants_namespace(const struct grant *g, const struct namespace *ns)
{
	return ns->wall != WALL_NET_NS || !g->network;
}
