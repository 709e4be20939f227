/* The cell's two processes. Read cell_init() and become_workload() from top to bottom. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/b-cell/cell.h"
#include "common/base/clock.h"
#include "common/base/dir.h"

enum {
	CHANNEL_FD = 3,
	ORDER_FD,
	ORDER_MAX = 256 * MiB
};

static bool
tell(const struct cell *c, enum report_kind kind, int value, const char *text)
{
	struct report report = { .nonce = c->scratch.name, .kind = kind, .value = value };

	report.wall_ms = monotonic_ms() - c->released_ms;
	snprintf(report.text, sizeof(report.text), "%s", text);
	return write_all(c->channel, bytes(&report, sizeof(report)));
}

/* Stay until b-cell has read why, or it would take our death for the cause. */
static _Noreturn void
give_up(const struct cell *c, enum report_kind kind, int value)
{
	char byte;

	for (bool told = tell(c, kind, value, error_text());
	     told && read_exact(c->channel, &byte, 1);)
		continue;
	_exit(1);
}

static void
need(const struct cell *c, enum wall wall, bool raised)
{
	if (!raised)
		give_up(c, c->no_overlay ? REPORT_NO_OVERLAY : REPORT_NO_WALL, (int)wall);
}

static void
must(const struct cell *c, bool done)
{
	if (!done)
		give_up(c, REPORT_FAILURE, (int)error_status());
}

/* If b-cell has died, the channel is closed and so is this. */
static void
await_parent(const struct cell *c)
{
	char byte;

	if (!read_exact(c->channel, &byte, 1))
		_exit(1);
}

static bool
close_from(int fd)
{
	return syscall(SYS_close_range, fd, ~0U, 0) == 0 || fail_errno("close_range");
}

/* Keep only our own, in their places. b-cell's first ones are its store's, so none is there yet. */
static bool
arrange_descriptors(struct cell *c)
{
	const int kept[] = { c->theirs[0], c->theirs[1],
		c->theirs[2], [CHANNEL_FD] = c->channel, [ORDER_FD] = c->order };

	for (int fd = 0; fd <= ORDER_FD; fd++)
		if (dup3(kept[fd], fd, fd < CHANNEL_FD ? 0 : O_CLOEXEC) < 0)
			return fail_errno("dup3");
	c->channel = CHANNEL_FD;
	return close_from(ORDER_FD + 1);
}

static bool
take_order(struct cell *c)
{
	static struct arena arena;
	AUTO_BUF struct buf text = { 0 };

	if (!read_rest(ORDER_FD, ORDER_MAX, &text))
		return fail_errno("can't read the cell's order");
	if (!order_read(&arena, json_parse(&arena, buf_str(&text)), &c->grant))
		return false;
	plan_for_run(&arena, c->host, &c->grant, &c->plan);
	return true;
}

static bool
enter_workspace(const struct grant *g)
{
	AUTO_CLOSE int top = open(CELL_WORKSPACE, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int cwd = top < 0 ? -1 : open_beneath(top, g->cwd, O_PATH | O_DIRECTORY, 0);

	return (cwd >= 0 && fchdir(cwd) == 0) ||
	    fail(STATUS_INVALID, "cwd %s: %s", g->cwd,
	        errno == ELOOP ? "it passes through a symbolic link; name the real folder"
	                       : strerror(errno));
}

static void
default_signals(void)
{
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

/* By path, since a script started by descriptor would not know its own name. */
static void
execute(const struct grant *g)
{
	AUTO_ARENA struct arena arena = { 0 };
	size_t count = 0;

	execve(g->exe, g->argv, g->envp);
	if (errno != ENOEXEC)
		return;

	/* A file with no "#!" is a shell script, as it is to execvp(3). */
	while (g->argv[count])
		count++;
	char **argv = arena_alloc(&arena, count + 2, sizeof(*argv));
	memcpy(argv + 1, g->argv, count * sizeof(*argv));
	argv[0] = "sh";
	argv[1] = (char *)g->exe;
	execve("/bin/sh", argv, g->envp);
}

static _Noreturn void
become_workload(struct cell *c)
{
	must(c, enter_workspace(&c->grant));
	/* Only here, which puts init beyond the reach of the workload's ptrace and signals. */
	need(c, WALL_LANDLOCK, enter_landlock(c));
	need(c, WALL_LIMITS, set_limits(&c->grant));
	prctl(PR_SET_DUMPABLE, 1); /* or b-cell could not look at us */
	tell(c, REPORT_READY, c->landlock_abi, "");
	await_parent(c);

	default_signals();
	execute(&c->grant);
	tell(c, REPORT_NO_EXEC, errno, "");
	_exit(1);
}

/* Collect the dead. False when no child is left. */
static bool
reap(pid_t workload, int options, int *status, bool *ended)
{
	pid_t pid;
	int s;

	while ((pid = waitpid(-1, &s, options | __WALL)) > 0) {
		if (pid == workload) {
			*status = s;
			*ended = true;
		}
	}
	return pid == 0;
}

/*
 * The run is over when the workload ends. At the timeout, or on a signal from b-cell, every
 * process is asked to stop and has a grace period. The clock is kept here so that it runs even
 * while b-cell is stopped.
 */
static _Noreturn void
supervise(const struct cell *c, pid_t workload, const sigset_t *signals)
{
	int64_t deadline = c->released_ms + c->grant.timeout_ms;
	enum report_kind ending = REPORT_ENDED;
	bool ended = false, stopping = false;
	int status = 0;

	while (reap(workload, WNOHANG, &status, &ended) && (stopping || !ended)) {
		int64_t left = deadline - monotonic_ms();
		siginfo_t info = { 0 };
		int number = left <= 0
		    ? SIGTERM
		    : sigtimedwait(
		          signals, &info, &(struct timespec){ left / 1000, left % 1000 * 1000000 });

		if (left <= 0 && stopping)
			break;
		/* A sender outside the cell has no process id in it. */
		if (number < 0 || number == SIGCHLD || info.si_pid != 0 || stopping)
			continue;
		stopping = true;
		ending = left <= 0 ? REPORT_TIMED_OUT : REPORT_CANCELLED;
		deadline = monotonic_ms() + GRACE_MS;
		kill(-1, number);
		kill(-1, SIGCONT);
	}
	kill(-1, SIGKILL);
	reap(workload, 0, &status, &ended);
	tell(c, ending, status, "");
	_exit(0);
}

void
cell_init(struct cell *c)
{
	struct layers layers;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	/* At once, since another cell's pipes don't end while we hold them. */
	need(c, WALL_DESCRIPTORS, arrange_descriptors(c));
	need(c, WALL_SESSION, setsid() >= 0 || fail_errno("setsid"));
	for (const struct namespace *ns = namespaces + NAMESPACES_AT_BIRTH;
	     ns < namespaces + NAMESPACE_COUNT; ns++)
		need(c, ns->wall,
		    !wants_namespace(c, ns) || unshare(ns->flag) == 0 || namespace_refused(ns));
	need(c, WALL_NET_NS, c->shape.network || raise_loopback());

	await_parent(c); /* which maps our ids */
	must(c, layers_open(c, &layers));
	need(c, WALL_UNPRIVILEGED, become_user(c->shape.uid));
	/* A change of user clears these two. Had b-cell died before them, no release would come. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_DUMPABLE, 0);
	need(c, WALL_MOUNTS, root_begin(c));

	await_parent(c); /* which now has a request */
	must(c, take_order(c));
	need(c, WALL_MOUNTS, root_finish(c, &layers));
	need(c, WALL_DESCRIPTORS, close_from(ORDER_FD));
	need(c, WALL_PIVOT_ROOT, root_enter());
	need(c, WALL_ENVIRONMENT, fix_identity(&c->grant));
	/* All that needs privilege is done. Seccomp needs no_new_privs, and bars the steps above.
	 */
	need(c, WALL_CAPABILITIES, drop_capabilities());
	need(c, WALL_NO_NEW_PRIVS,
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 || fail_errno("prctl"));
	need(c, WALL_SECCOMP, load_seccomp(&c->grant));

	pid_t workload = fork();
	must(c, workload >= 0 || fail_errno("can't fork in the cell"));
	if (workload == 0)
		become_workload(c);
	for (int fd = 0; fd < 3; fd++)
		close(fd);
	await_parent(c);
	c->released_ms = monotonic_ms();
	supervise(c, workload, &signals);
}
