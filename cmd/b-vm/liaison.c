/*
 * The liaison: the one process of the host's that reads the guest's frames. It is behind a cell's
 * namespaces and filter, and can write nowhere but in the run's layer.
 */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/b-vm/vm.h"
#include "common/base/clock.h"
#include "common/cell/inside.h"
#include "common/egress/link.h"
#include "common/vm/streams.h"
#include "common/walls/landlock.h"

enum {
	KILL_PATIENCE_MS = 5000,
	TAIL_MAX = 4 * MiB /* of output after the end: what the guest's pipes can have held */
};

struct liaison {
	struct cell *cell;
	struct link link;
	struct streams streams;
	int signals;
	bool killed, ended, has_acted; /* by writing or calling */
	int exec_errno;
	int64_t deadline, tail;
	uint32_t last_connection;
};

/* The broker's, as in a cell: the same two kinds, in a network that is ours alone. */
static socklen_t
address_of(char listener, struct sockaddr_storage *address)
{
	struct sockaddr_in port = { AF_INET, htons(BROKER_PORT), { htonl(INADDR_LOOPBACK) },
		{ 0 } };
	struct sockaddr_un name = { AF_UNIX, "\0broker" };
	socklen_t size = listener ? sizeof(name) : sizeof(port);

	memcpy(address, listener ? (void *)&name : &port, size);
	return size;
}

static bool
offer_listeners(const struct cell *c)
{
	struct sockaddr_storage address;

	for (char i = 0; c->grant.broker && i < (char)LEN(c->listeners); i++)
		if (!offer_listener(c, i, &address, address_of(i, &address)))
			return false;
	return true;
}

static bool
keep_descriptors(struct liaison *l)
{
	struct cell *c = l->cell;
	int *kept[] = { &c->theirs[0], &c->theirs[1], &c->theirs[2], &c->channel, &c->order,
		&c->upper, &l->link.in, &l->link.out };
	int count = LEN(kept), copies[LEN(kept)];

	for (int i = 0; i < count; i++)
		copies[i] = fcntl(*kept[i], F_DUPFD, count);
	for (int i = 0; i < count; i++)
		if (dup2(copies[i], i) < 0)
			return fail_errno("dup2");
	for (int i = 0; i < count; i++)
		*kept[i] = i;
	return close_from(count);
}

static bool
shut_in(struct liaison *l)
{
	static const int passed[] = { SIGINT, SIGTERM, SIGHUP, SIGNAL_KILL_ALL, SIGNAL_RESUME };
	struct cell *c = l->cell;
	struct landlock walls;
	sigset_t signals;
	char mapped;

	sigemptyset(&signals);
	for (size_t i = 0; i < LEN(passed); i++)
		sigaddset(&signals, passed[i]);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	if (!keep_descriptors(l) || setsid() < 0 || unshare(CLONE_NEWNET | CLONE_NEWIPC) < 0 ||
	    !raise_loopback() || !read_exact(c->channel, &mapped, 1) || !become_user(c->shape.uid))
		return fail_errno("can't confine the liaison");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_DUMPABLE, 0);
	c->grant.compat = c->grant.proc = false;
	return ((l->signals = signalfd(-1, &signals, 0)) >= 0 && drop_capabilities() &&
	           prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && landlock_start(&walls, true) &&
	           landlock_allow(&walls, c->upper, "", MAY_EDIT | MAY_WHITEOUT) &&
	           landlock_enter(&walls) && load_seccomp(c)) ||
	    fail_errno("can't confine the liaison");
}

static bool
out_of_turn(const struct frame *f)
{
	return fail(STATUS_ERROR, "a frame of kind %u came out of turn", (unsigned)f->kind);
}

static bool
expect(struct liaison *l, enum frame_kind kind, struct frame *f)
{
	return link_receive(&l->link, f, SILENCE_MS) && (f->kind == kind || out_of_turn(f));
}

static bool
pass_on(const struct cell *c, const struct frame *f, enum report_kind kind)
{
	return (ftruncate(c->order, 0) == 0 && pwrite_all(c->order, f->data, 0) &&
	           tell(c, kind, (int)f->value, "", -1)) ||
	    fail_errno("can't pass on what the guest said");
}

static bool
greet(struct liaison *l)
{
	struct frame f;

	return expect(l, FRAME_HELLO, &f) &&
	    (f.value == LINK_VERSION ||
	        fail(STATUS_ERROR, "b-guest is of another version; use tools of one version"));
}

static bool
give_order(struct liaison *l, const struct json *order)
{
	AUTO_BUF struct buf text = { 0 };
	struct timespec now;
	struct frame f;

	clock_gettime(CLOCK_REALTIME, &now);
	json_set_int(
	    json_get(order, "guest"), "time_us", now.tv_sec * 1000000 + now.tv_nsec / 1000);
	json_write(&text, order);
	for (struct str rest = buf_str(&text); rest.n;) {
		struct str part = bytes(rest.p, (size_t)min64((int64_t)rest.n, FRAME_MAX));

		rest = str_from(rest, part.n);
		link_send(&l->link, FRAME_ORDER, rest.n > 0, part);
	}
	return expect(l, FRAME_READY, &f) && pass_on(l->cell, &f, REPORT_READY);
}

/* The runner sends a byte to release the cell, and the size of its terminal. */
static bool
hear_runner(struct liaison *l)
{
	struct winsize size;
	ssize_t n = read(l->cell->channel, &size, sizeof(size));

	if (n == sizeof(size))
		link_send(&l->link, FRAME_RESIZE, 0, bytes(&size, sizeof(size)));
	if (n == 1 && !l->cell->released_ms) {
		l->cell->released_ms = monotonic_ms();
		link_send(&l->link, FRAME_GO, 0, str(""));
	}
	return n > 0 || fail(STATUS_ERROR, "b-vm has gone");
}

static void
pass_signal(struct liaison *l)
{
	struct signalfd_siginfo info;

	if (!read_exact(l->signals, &info, sizeof(info)) || l->ended)
		return;
	link_send(&l->link, FRAME_SIGNAL, info.ssi_signo, str(""));
	if (info.ssi_signo != SIGNAL_KILL_ALL)
		return;
	/* The guest may take its time over that, but with no way out. */
	l->killed = true;
	streams_keep_output(&l->streams);
	l->deadline = min64(l->deadline, monotonic_ms() + KILL_PATIENCE_MS);
}

static bool
connect_to_broker(struct liaison *l, const struct frame *f)
{
	struct sockaddr_storage address;

	if (!l->cell->grant.broker || f->data.n != 1 || f->value <= l->last_connection)
		return out_of_turn(f);

	socklen_t size = address_of(*f->data.p, &address);
	int fd = l->killed ? -1 : socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
	if (connect(fd, (struct sockaddr *)&address, size) < 0 && errno != EINPROGRESS)
		close_fd(&fd);
	streams_add(&l->streams, l->last_connection = f->value, fd, fd < 0 ? -1 : dup(fd));
	return true;
}

static bool
take_end(struct liaison *l, const struct frame *f)
{
	int status = (int)f->value;

	if (f->value > 0xffff ||
	    !(WIFEXITED(status) || (WIFSIGNALED(status) && WTERMSIG(status) < NSIG)))
		return fail(STATUS_ERROR, "%u is not how a command ends", f->value);
	l->ended = true;
	streams_keep_output(&l->streams);
	/* Of a command that never started, the runner lists no output, call or canary. */
	if (l->exec_errno && !l->has_acted) {
		tell(l->cell, REPORT_NO_EXEC, l->exec_errno, "", -1);
		pass_on(l->cell, f, REPORT_ENDED);
		_exit(0);
	}
	return pass_on(l->cell, f, REPORT_ENDED);
}

static bool
take_frame(struct liaison *l, const struct frame *f)
{
	if (l->ended && (l->tail += (int64_t)f->data.n + 1) > TAIL_MAX)
		return fail(STATUS_ERROR, "output went on after the command had ended");
	l->has_acted |= f->kind == FRAME_OPEN || (f->kind <= FRAME_END && f->data.n);
	if (f->kind <= FRAME_CREDIT)
		return streams_take(&l->streams, f);
	switch (l->ended ? FRAME_DONE : f->kind) {
	case FRAME_OPEN:
		return connect_to_broker(l, f);
	case FRAME_STOPPED:
		return l->cell->grant.terminal ? tell(l->cell, REPORT_STOPPED, 0, "", -1)
		                               : out_of_turn(f);
	case FRAME_NO_EXEC:
		l->exec_errno = (int)(f->value % 256);
		return true;
	case FRAME_ENDED:
		return take_end(l, f);
	default:
		return out_of_turn(f);
	}
}

/* The layer follows the end of both streams, but must wait for the runner to have read them. */
static bool
output_has_come(struct liaison *l)
{
	for (uint32_t id = STDOUT_FILENO; id <= STDERR_FILENO; id++)
		if (!streams_find(&l->streams, id)->ending)
			return false;
	return l->ended;
}

static bool
take_frames(struct liaison *l)
{
	struct frame f;

	for (bool found = true; found && !output_has_come(l);) {
		if (!link_take(&l->link, &f, &found) || (found && !take_frame(l, &f)))
			return false;
		if (found && l->ended)
			l->deadline = monotonic_ms() + SILENCE_MS;
	}
	return true;
}

static bool
is_waiting_for_runner(struct liaison *l)
{
	return l->ended &&
	    (streams_find(&l->streams, STDOUT_FILENO)->pending.n ||
	        streams_find(&l->streams, STDERR_FILENO)->pending.n);
}

static bool
carry_streams(struct liaison *l)
{
	struct cell *c = l->cell;

	while (!c->released_ms)
		if (!hear_runner(l))
			return false;
	streams_add(&l->streams, STDIN_FILENO, c->theirs[STDIN_FILENO], -1);
	streams_add(&l->streams, STDOUT_FILENO, -1, c->theirs[STDOUT_FILENO]);
	streams_add(&l->streams, STDERR_FILENO, -1, c->theirs[STDERR_FILENO]);
	while (take_frames(l)) {
		struct pollfd fds[] = { { c->channel, POLLIN, 0 }, { l->signals, POLLIN, 0 } };

		if (is_waiting_for_runner(l))
			l->deadline = monotonic_ms() + SILENCE_MS;
		else if (output_has_come(l))
			return true;

		int64_t left = l->deadline - monotonic_ms();
		if (left <= 0)
			return fail(STATUS_ERROR, "it stopped answering");
		if (!streams_turn(&l->streams, fds, LEN(fds), (int)min64(left, INT32_MAX)) ||
		    (fds[0].revents && !hear_runner(l)))
			return false;
		if (fds[1].revents)
			pass_signal(l);
	}
	return false;
}

static _Noreturn void
liaise(struct vm *vm, struct cell *c, const struct json *order)
{
	static struct liaison l;
	const struct machine *m = &vm->machine;

	l = (struct liaison){ c,
		{ m->qemu.ours[STDOUT_FILENO], m->qemu.ours[STDIN_FILENO], &m->channels->control,
		    &m->channels->audit, .closed = false },
		.streams.link = &l.link, .deadline = INT64_MAX,
		.last_connection = FIRST_CONNECTION - 1 };

	bool ok = shut_in(&l) && offer_listeners(c) && (m->requests > 1 || greet(&l)) &&
	    give_order(&l, order) && carry_streams(&l) &&
	    layer_receive(&l.link, c->upper, vm->deployment.disk) &&
	    link_flush(&l.link, SILENCE_MS) &&
	    (l.link.taken == l.link.inbox.n || fail(STATUS_ERROR, "it went on after it was done"));
	tell(
	    c, ok ? REPORT_READY : REPORT_FAILURE, (int)error_status(), ok ? "" : error_text(), -1);
	_exit(0);
}

bool
liaison_start(struct vm *vm, struct cell *c, const struct json *order)
{
	c->remote = true;
	c->plan.arena = order->arena;
	c->shape.uid = CELL_UID;
	if (!grant_read(order->arena, order, &c->grant) ||
	    !scratch_new(vm->runner.store.tmp, &c->scratch) ||
	    (c->upper = layer_new(c->scratch.fd, "upper")) < 0 || !cell_fork(c))
		return false;
	if (c->init == 0)
		liaise(vm, c, order);
	c->terminal = c->grant.terminal ? fcntl(c->channel, F_DUPFD_CLOEXEC, 0) : -1;
	return cell_map_ids(c);
}
