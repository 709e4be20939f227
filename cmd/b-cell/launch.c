/* Starting a cell, and talking to it. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/b-cell/cell.h"
#include "common/base/signals.h"
#include "common/store/owner.h"

const struct namespace namespaces[NAMESPACE_COUNT] = {
	{ WALL_USER_NS, CLONE_NEWUSER, "user" },
	{ WALL_MOUNT_NS, CLONE_NEWNS, "mnt" },
	{ WALL_PID_NS, CLONE_NEWPID, "pid" },
	{ WALL_NET_NS, CLONE_NEWNET, "net" },
	{ WALL_IPC_NS, CLONE_NEWIPC, "ipc" },
	{ WALL_UTS_NS, CLONE_NEWUTS, "uts" },
	{ WALL_CGROUP_NS, CLONE_NEWCGROUP, "cgroup" },
};

bool
cell_lacks(struct cell *c, enum wall wall)
{
	c->missing = wall;
	return fail_wrap(STATUS_UNSEALED, "the %s wall is missing", wall_names[wall]);
}

/* Like fork(2). This process has only one thread at the time, so the child may use libc. */
static pid_t
fork_into(int flags)
{
	return (pid_t)syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, NULL);
}

/* Ask for the namespaces one at a time, to learn which one the kernel refuses. */
static bool
blame_namespace(struct cell *c)
{
	int cause = errno;

	for (const struct namespace *ns = namespaces;
	     cause != EAGAIN && ns < namespaces + NAMESPACE_COUNT; ns++) {
		pid_t pid = wants_namespace(c->grant, ns) ? fork_into(CLONE_NEWUSER | ns->flag) : 1;

		if (pid == 0)
			_exit(0);
		if (pid > 1)
			waitpid(pid, NULL, 0);
		if (pid > 0)
			continue;
		if (errno == ENOSPC)
			error_set(STATUS_UNSEALED,
			    "no more are allowed; raise the sysctl user.max_%s_namespaces",
			    ns->name);
		else
			error_set(STATUS_UNSEALED,
			    "clone: %s; this host or container bars it, see b-cell(1)",
			    strerror(errno));
		return cell_lacks(c, ns->wall);
	}
	errno = cause;
	return fail_errno("can't start a cell");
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

	snprintf(users, sizeof(users), "%u %u 1", c->grant->uid, o->uid);
	snprintf(groups, sizeof(groups), "%u %u 1", c->grant->uid, o->gid);
	return (o->other || write_proc(c->init, "setgroups", "deny")) &&
	    write_proc(c->init, "uid_map", users) && write_proc(c->init, "gid_map", groups);
}

static bool
nudge(const struct cell *c)
{
	return send(c->channel, "", 1, MSG_NOSIGNAL) == 1 || fail_errno("the cell has died");
}

bool
cell_start(struct cell *c)
{
	int pair[2], flags = 0;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno("can't make a channel to the cell");
	setsockopt(pair[0], SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int));
	for (size_t i = 0; i < NAMESPACE_COUNT; i++)
		flags |= wants_namespace(c->grant, &namespaces[i]) ? namespaces[i].flag : 0;
	workload_owner(); /* settled now, while /proc/self is the host's */

	signals_hold();
	if ((c->init = fork_into(flags)) == 0) {
		close(pair[0]);
		c->channel = pair[1];
		cell_init(c);
	}
	close_fd(&pair[1]);
	c->channel = pair[0];

	bool born = c->init > 0 || blame_namespace(c);
	signals_release();
	return born && (map_ids(c) || cell_lacks(c, WALL_USER_NS)) && nudge(c);
}

bool
cell_receive(const struct cell *c, struct report *report, pid_t *sender)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(struct ucred))];
	} control;
	struct iovec data = { report, sizeof(*report) };
	struct msghdr message = { .msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control) };
	struct ucred credentials;
	ssize_t n;

	/* ECONNRESET says only that the cell left a message of ours unread; its own come next. */
	while (
	    (n = recvmsg(c->channel, &message, 0)) < 0 && (errno == EINTR || errno == ECONNRESET))
		continue;
	if (n != sizeof(*report) || !CMSG_FIRSTHDR(&message) ||
	    control.header.cmsg_type != SCM_CREDENTIALS)
		return fail(STATUS_ERROR, "the cell's init died without a report");
	if (strncmp(report->nonce.s, c->nonce, sizeof(report->nonce.s)) != 0)
		return fail(STATUS_ERROR, "a report from the cell has the wrong nonce");
	report->text[sizeof(report->text) - 1] = '\0';
	memcpy(&credentials, CMSG_DATA(&control.header), sizeof(credentials));
	*sender = credentials.pid;
	return true;
}

bool
cell_await_ready(struct cell *c)
{
	struct report report;

	if (!cell_receive(c, &report, &c->workload))
		return false;
	c->landlock_abi = report.value;
	c->no_overlay = report.kind == REPORT_NO_OVERLAY;
	if (report.kind == REPORT_READY)
		return true;
	error_set(report.kind == REPORT_FAILURE ? (enum status)report.value : STATUS_ERROR, "%s",
	    report.text);
	return report.kind == REPORT_NO_WALL && cell_lacks(c, (enum wall)report.value);
}

/* One message starts init's clock, and one the workload. */
bool
cell_release(const struct cell *c)
{
	for (int i = 0; i < 2; i++)
		if (!nudge(c))
			return false;
	return true;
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
