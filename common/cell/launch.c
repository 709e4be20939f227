/* Starting a cell, and talking to it. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/cell/cell.h"
#include "common/store/layer.h"
#include "common/store/owner.h"

bool
cell_lacks(struct cell *c, enum wall wall)
{
	const char *advice = wall_advice(wall, error_text());

	c->missing = wall;
	if (advice)
		error_set(STATUS_UNSEALED, "%s; %s", error_text(), advice);
	return fail_wrap(STATUS_UNSEALED, "the %s wall is missing", wall_names[wall]);
}

/* Like fork(2). This process has only one thread at the time, so the child may use libc. */
static pid_t
fork_into(int flags)
{
	return (pid_t)syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, NULL);
}

/* Ask for the user namespace alone, to learn which of the two the kernel refuses. */
static bool
blame_namespace(struct cell *c)
{
	int cause = errno;

	if (cause == EAGAIN || cause == ENOMEM)
		return fail_errno("can't start a cell");

	pid_t pid = fork_into(CLONE_NEWUSER);
	if (pid == 0)
		_exit(0);
	if (pid > 0)
		waitpid(pid, NULL, 0);
	errno = cause;
	return namespace_refused(&namespaces[pid > 0]) || cell_lacks(c, namespaces[pid > 0].wall);
}

static bool
write_proc(pid_t pid, const char *file, const char *text)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", (int)pid, file);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
	return (fd >= 0 && write_all(fd, str(text))) ||
	    fail_errno("can't write the cell's %s", file);
}

/* The cell has one user and one group. Root may leave setgroups(2) on, to shed its groups. */
static bool
map_ids(const struct cell *c)
{
	const struct owner *o = workload_owner();
	char users[64], groups[64];

	snprintf(users, sizeof(users), "%u %u 1", c->shape.uid, o->uid);
	snprintf(groups, sizeof(groups), "%u %u 1", c->shape.uid, o->gid);
	return (o->other || write_proc(c->init, "setgroups", "deny")) &&
	    write_proc(c->init, "uid_map", users) && write_proc(c->init, "gid_map", groups);
}

/* If init has given up already, its report is waiting and says why. */
static void
nudge(const struct cell *c)
{
	send(c->channel, "", 1, MSG_NOSIGNAL);
}

bool
cell_map_ids(struct cell *c)
{
	if (!map_ids(c))
		return cell_lacks(c, WALL_USER_NS);
	nudge(c);
	return true;
}

void
cell_clear(struct cell *c)
{
	*c = (struct cell){ .scratch.fd = -1,
		.upper = -1,
		.ours = { -1, -1, -1 },
		.theirs = { -1, -1, -1 },
		.cgroup.fd = -1,
		.terminal = -1,
		.listeners = { -1, -1 },
		.renames = -1,
		.channel = -1,
		.order = -1 };
}

/* The workload must own its pipes to open them again, as in ">/dev/stderr". */
static bool
make_pipes(struct cell *c)
{
	for (int fd = 0; fd < 3; fd++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC) < 0)
			return false;
		c->ours[fd] = ends[fd == STDIN_FILENO];
		c->theirs[fd] = ends[fd != STDIN_FILENO];
		if (!give_to_workload(c->theirs[fd], "") ||
		    fcntl(c->ours[fd], F_SETFL, O_NONBLOCK) < 0)
			return false;
	}
	return true;
}

bool
cell_fork(struct cell *c)
{
	int pair[2];

	if (!make_pipes(c) || (c->order = memfd_create("order", MFD_CLOEXEC)) < 0 ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno("can't make the cell's pipes");
	setsockopt(pair[0], SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int));

	signals_hold();
	if ((c->init = fork_into(CLONE_NEWUSER | CLONE_NEWPID)) == 0) {
		close(pair[0]);
		c->channel = pair[1];
		return true;
	}
	close_fd(&pair[1]);
	c->channel = pair[0];

	bool born = c->init > 0 || blame_namespace(c);
	signals_release();
	return born;
}

static bool
begin(struct cell *c, const struct store *store)
{
	c->born_ms = monotonic_ms();
	/* A working directory is carried into a new mount namespace, as a descriptor is not. */
	if (fchdir(store->state.fd) < 0)
		return fail_errno("state directory");
	if (!scratch_new(store->tmp, &c->scratch) || !cell_fork(c))
		return false;
	if (c->init == 0)
		cell_init(c);

	AUTO_CLOSE int work = layer_new(c->scratch.fd, "work");
	AUTO_CLOSE int root_upper =
	    c->grant.writable_root ? layer_new(c->scratch.fd, "root-upper") : -1;
	AUTO_CLOSE int root_work = root_upper >= 0 ? layer_new(c->scratch.fd, "root-work") : -1;
	return work >= 0 && (!c->grant.writable_root || root_work >= 0) &&
	    (c->upper = layer_new(c->scratch.fd, "upper")) >= 0 && cell_map_ids(c);
}

bool
cell_begin(struct cell *c, const struct store *store, const struct plan *host, struct shape shape)
{
	cell_clear(c);
	c->shape = shape;
	c->host = host;
	return begin(c, store);
}

bool
cell_begin_for(
    struct cell *c, const struct store *store, const struct plan *host, const struct json *order)
{
	cell_clear(c);
	c->host = host;
	if (!grant_read(order->arena, order, &c->grant))
		return false;
	c->shape = c->grant.shape;
	return (!c->shape.bespoke || plan_for_run(order->arena, host, &c->grant, &c->plan)) &&
	    begin(c, store);
}

static bool
enter_cgroup(struct cell *c)
{
	const struct grant *g = &c->grant;

	if (is_waived(g, WALL_LIMITS))
		return true;
	cgroup_enter(&c->cgroup, c->init,
	    &(struct cgroup_limits){ g->memory, g->processes + 1, g->cpu_share });
	if (g->cpu_share < 0 || (c->cgroup.enforced & CGROUP_CPU))
		return true;
	error_set(STATUS_UNSEALED,
	    "cell.cpu_share needs a delegated cgroup v2 with the cpu controller; see b-cell(1)");
	return cell_lacks(c, WALL_LIMITS);
}

bool
cell_order(struct cell *c, const struct json *given)
{
	struct arena *arena = given->arena;
	struct json *order = json_copy(arena, given);
	AUTO_BUF struct buf text = { 0 };

	if (!grant_read(arena, order, &c->grant) || !enter_cgroup(c))
		return false;
	json_set_int(order, "cgroup", c->cgroup.enforced); /* which rlimits need not stand in for */
	json_write(&text, order);
	if (!pwrite_all(c->order, buf_str(&text), 0))
		return fail_errno("can't give the cell its order");
	nudge(c);
	return cell_take_order(c, arena, order);
}

bool
cell_take_order(struct cell *c, struct arena *arena, const struct json *order)
{
	return grant_read(arena, order, &c->grant) &&
	    (c->shape.bespoke || plan_for_run(arena, c->host, &c->grant, &c->plan));
}

bool
cell_receive(struct cell *c, struct report *report, pid_t *sender)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(sizeof(int))];
	} control;
	struct iovec data = { report, sizeof(*report) };
	struct msghdr message = { .msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control) };
	struct ucred credentials;
	ssize_t n;

	/* ECONNRESET says only that the cell left a message of ours unread; its own come next. */
	while ((n = recvmsg(c->channel, &message, MSG_CMSG_CLOEXEC)) < 0 &&
	    (errno == EINTR || errno == ECONNRESET))
		continue;
	if (n != sizeof(*report) || !CMSG_FIRSTHDR(&message) ||
	    control.header.cmsg_type != SCM_CREDENTIALS)
		return fail(STATUS_ERROR, "the cell's init died without a report");
	if (strncmp(report->nonce.s, c->scratch.name.s, sizeof(report->nonce.s)) != 0)
		return fail(STATUS_ERROR, "a report from the cell has the wrong nonce");
	report->text[sizeof(report->text) - 1] = '\0';
	memcpy(&credentials, CMSG_DATA(&control.header), sizeof(credentials));
	*sender = credentials.pid;

	const struct cmsghdr *rights = CMSG_NXTHDR(&message, &control.header);
	if (rights && rights->cmsg_type == SCM_RIGHTS)
		memcpy(report->kind == REPORT_LISTENER ? &c->listeners[report->value & 1]
		                                       : &c->terminal,
		    CMSG_DATA(rights), sizeof(int));
	return true;
}

bool
cell_expose_to_oom(const struct cell *c)
{
	return write_proc(c->workload, "oom_score_adj", "1000");
}

bool
report_fail(const struct report *report)
{
	bool has_status = report->kind == REPORT_FAILURE && report->value > STATUS_OK &&
	    report->value <= STATUS_FORGED;

	return fail(has_status ? (enum status)report->value : STATUS_ERROR, "%s", report->text);
}

bool
cell_await_ready(struct cell *c)
{
	struct report report;

	do
		if (!cell_receive(c, &report, &c->workload))
			return false;
	while (report.kind == REPORT_TERMINAL || report.kind == REPORT_LISTENER);
	c->landlock_abi = report.value;
	c->no_overlay = report.kind == REPORT_NO_OVERLAY;
	/* At the memory limit the kernel must not pick init, or no report would come. */
	if (report.kind == REPORT_READY)
		return !(c->cgroup.enforced & CGROUP_MEMORY) || cell_expose_to_oom(c);
	if (report.kind == REPORT_ENDED)
		return fail(STATUS_ERROR, "the cell's workload was killed before it was ready");
	report_fail(&report);
	return report.kind == REPORT_NO_WALL && cell_lacks(c, (enum wall)report.value);
}

/* One message starts init's clock, and one the workload. */
void
cell_release(const struct cell *c)
{
	nudge(c);
	nudge(c);
}

/* The kernel reaps a namespace's init only when every other process in it has gone. */
void
cell_kill(struct cell *c)
{
	if (c->init <= 0)
		return;
	kill(c->init, SIGKILL);
	while (waitpid(c->init, NULL, 0) < 0 && errno == EINTR)
		continue;
	c->init = 0;
}

void
cell_dispose(struct cell *c, const struct store *store)
{
	for (int fd = 0; fd < 3; fd++) {
		close_fd(&c->ours[fd]);
		close_fd(&c->theirs[fd]);
	}
	close_fd(&c->channel);
	close_fd(&c->order);
	close_fd(&c->upper);
	close_fd(&c->terminal);
	close_fd(&c->listeners[0]);
	close_fd(&c->listeners[1]);
	cell_kill(c);
	cgroup_remove(&c->cgroup);
	scratch_drop(store->tmp, &c->scratch);
	cell_clear(c);
}
