/* The cell's two processes. Read cell_init() and become_workload() from top to bottom. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/dir.h"
#include "common/cell/inside.h"
#include "common/cell/mounts.h"
#include "common/egress/link.h"

enum {
	CHANNEL_FD = 3,
	ORDER_FD,
	LENT_MOST = 8,
	ORDER_MAX = 256 * MiB
};

bool
tell(const struct cell *c, enum report_kind kind, int value, const char *text, int fd)
{
	struct report report = { .nonce = c->scratch.name, .kind = kind, .value = value };
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(fd))];
	} rights = { { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS } };
	struct iovec data = { &report, sizeof(report) };
	struct msghdr message = { .msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = fd < 0 ? 0 : sizeof(rights) };
	struct rusage used;

	getrusage(RUSAGE_CHILDREN, &used);
	report.wall_ms = monotonic_ms() - c->released_ms;
	report.cpu_ms = (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000 +
	    (used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1000;
	report.largest = used.ru_maxrss * KiB;
	snprintf(report.text, sizeof(report.text), "%s", text);
	memcpy(CMSG_DATA(&rights.header), &fd, sizeof(fd));
	return sendmsg(c->channel, &message, MSG_NOSIGNAL) == sizeof(report);
}

/* Stay until b-cell has read why, or it would take our death for the cause. */
static _Noreturn void
give_up(const struct cell *c, enum report_kind kind, int value)
{
	char byte;

	for (bool told = tell(c, kind, value, error_text(), -1);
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

/* If the workload is killed before it reports, b-cell and init must not wait for each other. */
static void
await_release_or_death(const struct cell *c)
{
	sigset_t death;

	sigemptyset(&death);
	sigaddset(&death, SIGCHLD);

	AUTO_CLOSE int died = signalfd(-1, &death, 0);
	struct pollfd fds[] = { { c->channel, POLLIN, 0 }, { died, POLLIN, 0 } };
	if (poll(fds, LEN(fds), -1) < 0 || fds[0].revents)
		await_parent(c);
}

bool
close_from(int fd)
{
	return syscall(SYS_close_range, fd, ~0U, 0) == 0 || fail_errno("close_range");
}

static int
first_free_fd(const struct cell *c)
{
	return FIRST_LENT_FD + (int)json_count(c->grant.lent);
}

/* Keep only our own, in their places. b-cell's first ones are its store's, so none is there yet. */
static bool
arrange_descriptors(struct cell *c)
{
	const int kept[] = { c->theirs[0], c->theirs[1],
		c->theirs[2], [CHANNEL_FD] = c->channel, [ORDER_FD] = c->order };
	int lent[LENT_MOST], count = first_free_fd(c) - FIRST_LENT_FD;

	for (int i = 0; i < count && i < LENT_MOST; i++)
		lent[i] = fcntl((int)json_to_int(json_item(c->grant.lent, (size_t)i), -1), F_DUPFD,
		    first_free_fd(c));
	for (int fd = 0; fd <= ORDER_FD; fd++)
		if (dup3(kept[fd], fd, fd < CHANNEL_FD ? 0 : O_CLOEXEC) < 0)
			return fail_errno("dup3");
	for (int i = 0; i < count; i++)
		if (dup2(i < LENT_MOST ? lent[i] : -1, FIRST_LENT_FD + i) < 0)
			return fail_errno("dup2");
	c->channel = CHANNEL_FD;
	return close_from(first_free_fd(c));
}

static bool
take_order(struct cell *c)
{
	static struct arena arena;
	AUTO_BUF struct buf text = { 0 };

	if (!read_rest(ORDER_FD, ORDER_MAX, &text))
		return fail_errno("can't read the cell's order");
	return cell_take_order(c, &arena, json_parse(&arena, buf_str(&text)));
}

/* A terminal of the cell's own devpts becomes that of init's session, and the three streams. */
static bool
open_terminal(const struct cell *c)
{
	AUTO_CLOSE int master = open("/dev/pts/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC),
	               slave = -1;
	bool ok = master >= 0 && ioctl(master, TIOCSPTLCK, &(int){ 0 }) == 0 &&
	    (slave = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY)) >= 0 &&
	    ioctl(slave, TIOCSCTTY, 0) == 0;

	for (int fd = 0; ok && fd < 3; fd++)
		ok = dup2(slave, fd) == fd;
	return (ok && tell(c, REPORT_TERMINAL, 0, "", master)) ||
	    fail_errno("can't make a terminal");
}

bool
offer_listener(const struct cell *c, int index, const void *address, socklen_t size)
{
	AUTO_CLOSE int fd =
	    socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	return (fd >= 0 && bind(fd, address, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
	           tell(c, REPORT_LISTENER, index, "", fd)) ||
	    fail_errno("can't listen for the broker");
}

/* Made in the cell and served from outside it, so the cell's network needs no way out. */
static bool
offer_listeners(const struct cell *c)
{
	struct sockaddr_in port = { AF_INET, htons(BROKER_PORT), { htonl(INADDR_LOOPBACK) },
		{ 0 } };
	struct sockaddr_un path = { AF_UNIX, "." BROKER_SOCKET };

	return !c->grant.broker ||
	    (offer_listener(c, 0, &port, sizeof(port)) &&
	        offer_listener(c, 1, &path, sizeof(path)));
}

static bool
enter_workspace(const struct grant *g)
{
	AUTO_CLOSE int top = open(g->mount_point, O_PATH | O_DIRECTORY | O_CLOEXEC);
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
	close_fd(&c->renames);
	must(c, enter_workspace(&c->grant));
	must(c,
	    !c->grant.terminal || (setpgid(0, 0) == 0 && tcsetpgrp(0, getpid()) == 0) ||
	        fail_errno("can't take the terminal"));
	/* Only here, which puts init beyond the reach of the workload's ptrace and signals. */
	need(c, WALL_LANDLOCK, is_waived(&c->grant, WALL_LANDLOCK) || enter_landlock(c));
	need(c, WALL_LIMITS, set_limits(&c->grant));
	prctl(PR_SET_DUMPABLE, 1); /* or b-cell could not look at us */
	tell(c, REPORT_READY, c->landlock_abi, "", -1);
	await_parent(c);

	default_signals();
	execute(&c->grant);
	tell(c, REPORT_NO_EXEC, errno, "", -1);
	_exit(1);
}

void
cell_init(struct cell *c)
{
	static const int heeded[] = { SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGTTOU, SIGNAL_KILL_ALL,
		SIGNAL_RESUME };
	struct sources sources;
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < LEN(heeded); i++)
		sigaddset(&signals, heeded[i]);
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
	must(c, sources_open(c, &sources));
	need(c, WALL_UNPRIVILEGED, become_user(c->shape.uid));
	/* A change of user clears these two. Had b-cell died before them, no release would come. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_DUMPABLE, 0);
	need(c, WALL_MOUNTS,
	    root_begin(c, &sources) && (c->shape.bespoke || plan_follow(c, &sources, c->host, 0)));

	await_parent(c); /* which now has a request */
	must(c, take_order(c));
	need(c, WALL_MOUNTS,
	    plan_follow(c, &sources, &c->plan, c->plan.blank) && offer_listeners(c) &&
	        root_restrict(c, &sources));
	close(ORDER_FD);
	need(c, WALL_DESCRIPTORS, close_from(first_free_fd(c)));
	need(c, WALL_PIVOT_ROOT, root_enter());
	need(
	    c, WALL_ENVIRONMENT, is_waived(&c->grant, WALL_ENVIRONMENT) || fix_identity(&c->grant));
	must(c, !c->grant.terminal || open_terminal(c));
	/* No more privilege is needed. Seccomp needs no_new_privs, and bars the steps above. */
	need(c, WALL_CAPABILITIES, drop_capabilities());
	need(c, WALL_NO_NEW_PRIVS,
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 || fail_errno("prctl"));
	need(c, WALL_SECCOMP, is_waived(&c->grant, WALL_SECCOMP) || load_seccomp(c));

	pid_t workload = fork();
	must(c, workload >= 0 || fail_errno("can't fork in the cell"));
	if (workload == 0)
		become_workload(c);
	for (int fd = 0; fd < 3; fd++)
		close(fd);
	await_release_or_death(c);
	supervise(c, workload, &signals);
}
