#include "common/runner/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/time.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/signals.h"

enum {
	IN,
	OUT,
	ERR
};
enum {
	BLOCK = 64 * KiB,
	TICK_MS = 100,
	PATIENCE_MS = GRACE_MS + 3000
};

static void
on_tick(int number UNUSED)
{
}

/*
 * The caller's streams are shared with other processes, so we may not make them non-blocking.
 * Instead a tick interrupts a read or write that is stuck.
 */
static void
set_ticking(bool on)
{
	struct timeval every = { .tv_usec = on ? TICK_MS * 1000 : 0 };
	sigset_t alarm;

	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_tick }, NULL);
	sigprocmask(SIG_UNBLOCK, &alarm, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ every, every }, NULL);
}

static void
cancel(struct relay *r, int number)
{
	if (r->cancelled_by || !number)
		return;
	r->cancelled_by = number;
	r->give_up_at = min64(r->give_up_at, monotonic_ms() + PATIENCE_MS);
	if (r->cell->init > 0)
		kill(r->cell->init, number);
}

/* What must go on even while a reader keeps us waiting. */
static void
keep_watch(struct relay *r)
{
	cancel(r, signal_caught());
	if (r->over)
		return;
	r->revoked = r->revoked || !permit_stands(r->by.permit);
	if ((r->by.meter && !meter_check(r->by.meter)) || r->revoked || r->by.tripwire->canary ||
	    egress_halted(r->by.egress))
		kill(r->cell->init, SIGNAL_KILL_ALL);
	if (r->cell->terminal >= 0)
		terminal_follow_size(&r->terminal);
}

static void
take_stop(struct relay *r)
{
	terminal_suspend(&r->terminal);
	kill(r->cell->init, SIGNAL_RESUME);
}

static void
take_report(struct relay *r)
{
	pid_t sender;

	if (!cell_receive(r->cell, &r->end, &sender))
		r->over = true;
	else if (r->end.kind == REPORT_FAILURE)
		r->over = !report_fail(&r->end);
	else if (r->end.kind == REPORT_NO_EXEC)
		r->exec_errno = r->end.value;
	else if (r->end.kind == REPORT_STOPPED)
		take_stop(r);
	else if (r->end.kind >= REPORT_ENDED && sender == r->cell->init)
		r->over = r->reported = true;
	if (r->reported && r->end.kind == REPORT_ENDED && !r->cancelled_by)
		r->give_up_at =
		    INT64_MAX; /* what is left may wait for a pager as long as it likes */
}

/* A reader that has stopped reading delays a cancelled or timed-out run only so long. */
static bool
write_live(struct relay *r, int fd, struct str data)
{
	for (;;) {
		ssize_t n = write(fd, data.p, data.n);

		if (n == (ssize_t)data.n)
			return true;
		if (n < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, TICK_MS);
		else if (n < 0 && errno != EINTR)
			return false;
		data = str_from(data, n < 0 ? 0 : (size_t)n);
		if (!r->over && poll(&(struct pollfd){ r->cell->channel, POLLIN, 0 }, 1, 0) > 0)
			take_report(r);
		keep_watch(r);
		if (n < 0 && monotonic_ms() > r->give_up_at) {
			errno = EPIPE;
			return false;
		}
	}
}

/* Returns what may go further. With no data, the stream has ended. */
static struct str
take_output(struct relay *r, int i, struct str data)
{
	data = scrub_next(&r->by.egress->revealable, &r->scrubbing[i], data, data.n == 0);
	capture_add(&r->captures[i], data);
	if (tripwire_passes(r->by.tripwire, i, data))
		return data;
	keep_watch(r);
	return str("");
}

static bool
give_output(struct relay *r, int i, struct str data)
{
	return data.n == 0 || r->live[i] < 0 || r->trouble[i] || write_live(r, r->live[i], data);
}

/* False when there is nothing more to read just now. */
static bool
pass_output(struct relay *r, int i)
{
	char block[BLOCK];
	int *pipe = &r->cell->ours[i], left = 0;
	ssize_t n = read(*pipe, block, sizeof(block));

	if (n == 0 || (n < 0 && errno == EIO)) /* how a terminal ends */
		close_fd(pipe);
	if (n <= 0)
		return n < 0 && errno == EINTR;
	if (give_output(r, i, take_output(r, i, bytes(block, (size_t)n))))
		return true;

	/* The reader has gone. Hash what is in the pipe, and let the workload find that out too. */
	r->trouble[i] = errno;
	for (ioctl(*pipe, FIONREAD, &left); left > 0 && (n = read(*pipe, block, sizeof(block))) > 0;
	     left -= (int)n)
		take_output(r, i, bytes(block, (size_t)n));
	close_fd(pipe);
	if (r->cell->terminal >= 0)
		cancel(r, SIGHUP);
	return false;
}

/* A job in the background must leave the terminal's input to the one in front. */
static bool
may_read(int fd)
{
	pid_t foreground = fd < 0 ? -1 : tcgetpgrp(fd);

	return fd >= 0 && (foreground <= 0 || foreground == getpgrp());
}

static void
take_input(struct relay *r)
{
	static char block[BLOCK];
	ssize_t n = read(r->live[IN], block, sizeof(block));

	if (n == 0 || (n < 0 && errno != EINTR && errno != EAGAIN))
		r->input_ended = true;
	if (n < 0 && r->input_ended && errno != EBADF) /* which is how nohup(1) says "none" */
		r->trouble[IN] = errno;
	r->unsent = bytes(block, n < 0 ? 0 : (size_t)n);
	capture_add(&r->captures[IN], r->unsent);
}

static void
give_input(struct relay *r)
{
	ssize_t n = r->unsent.n ? write(r->cell->ours[IN], r->unsent.p, r->unsent.n) : 0;

	if (n > 0)
		r->unsent = str_from(r->unsent, (size_t)n);
	if (r->unsent.n || (r->live[IN] >= 0 && !r->input_ended))
		return;
	/* Twice, since the first only ends a line that had no newline. */
	if (r->cell->terminal >= 0 && r->cell->ours[IN] >= 0)
		write_all(r->cell->ours[IN],
		    bytes(
		        (char[]){ terminal_end_key(&r->terminal), terminal_end_key(&r->terminal) },
		        2));
	else if (r->cell->terminal >= 0)
		terminal_repeat_end(&r->terminal);
	close_fd(&r->cell->ours[IN]);
}

static bool
take_turn(struct relay *r)
{
	enum {
		PIPE_IN = ERR + 1,
		CHANNEL,
		SIGNAL,
		NEXT_STAGE
	};
	bool wants_input = r->cell->ours[IN] >= 0 && r->unsent.n == 0;
	struct pollfd fds[] = {
		[IN] = { wants_input && may_read(r->live[IN]) ? r->live[IN] : -1, POLLIN, 0 },
		[OUT] = { r->cell->ours[OUT], POLLIN, 0 },
		[ERR] = { r->cell->ours[ERR], POLLIN, 0 },
		[PIPE_IN] = { r->unsent.n ? r->cell->ours[IN] : -1, POLLOUT, 0 },
		[CHANNEL] = { r->cell->channel, POLLIN, 0 },
		[SIGNAL] = { r->cancelled_by ? -1 : signal_fd(), POLLIN, 0 },
		[NEXT_STAGE] = { r->cancelled_by ? -1 : STDOUT_FILENO, 0, 0 },
	};
	int64_t left = r->give_up_at - monotonic_ms();

	poll(fds, LEN(fds), (int)min64(left < 0 ? 0 : left, TICK_MS));
	if (fds[CHANNEL].revents)
		take_report(r);
	if (r->over)
		return false;
	keep_watch(r);
	if (fds[NEXT_STAGE]
	        .revents) /* with that gone there can be no receipt, so the work should end */
		cancel(r, SIGTERM);
	if (fds[IN].revents)
		take_input(r);
	give_input(r);
	for (int i = OUT; i <= ERR; i++)
		if (fds[i].revents)
			pass_output(r, i);
	return !r->over &&
	    (left > 0 || fail(STATUS_ERROR, "the cell's init stopped answering, and was killed"));
}

void
relay_start(struct relay *r, struct cell *c, struct watchers by, const int live[3],
    struct input input, bool salt_output)
{
	static const char *const names[] = { "stdin", "stdout", "stderr" };

	*r = (struct relay){ .cell = c, .by = by, .unsent = input.stored, .taken = INT64_MAX };
	r->give_up_at = monotonic_ms() + c->grant.timeout_ms + PATIENCE_MS;
	for (int i = IN; i <= ERR; i++) {
		r->live[i] = i == IN && input.stored.p ? -1 : live[i];
		capture_start(&r->captures[i], names[i], c->scratch.fd, c->grant.stream_size);
	}
	r->captures[IN].salted = true;
	r->captures[OUT].salted = r->captures[ERR].salted = salt_output;
	r->captures[IN].salt = input.salt;
	/* We keep the reading end of its input, to learn afterwards how much it left. */
	close_fd(&c->theirs[OUT]);
	close_fd(&c->theirs[ERR]);
	if (c->terminal >= 0)
		terminal_join(&r->terminal, c->terminal, c->remote, r->live[IN], live[OUT]);
	if (c->terminal >= 0 && !c->remote) {
		dup3(c->terminal, c->ours[IN], O_CLOEXEC);
		dup3(c->terminal, c->ours[OUT], O_CLOEXEC);
	}
	give_input(r);
	cell_release(c);
}

/* A guest's output is still on its way when the run has ended. */
static bool
await_output(struct relay *r, int i)
{
	if (!r->cell->remote || !r->reported || r->cell->ours[i] < 0)
		return false;
	poll(&(struct pollfd){ r->cell->ours[i], POLLIN, 0 }, 1, TICK_MS);
	return true;
}

bool
relay_run(struct relay *r)
{
	bool live = r->live[OUT] >= 0;

	if (live)
		set_ticking(true);
	while (take_turn(r))
		continue;
	if (!r->reported)
		cell_kill(r->cell);

	for (int i = OUT; i <= ERR; i++) {
		while (r->cell->ours[i] >= 0 && (pass_output(r, i) || await_output(r, i)))
			continue;
		give_output(r, i, take_output(r, i, str("")));
		buf_free(&r->scrubbing[i].text);
	}
	if (live)
		set_ticking(false);
	terminal_restore(&r->terminal);
	return r->reported;
}

/* Input is read ahead of the workload. A file gets back what was not used, as a shell expects. */
static void
note_unread(struct relay *r, struct json *input)
{
	int in_pipe = 0;

	ioctl(r->cell->theirs[IN], FIONREAD, &in_pipe);
	int64_t all = json_to_int(json_get(input, "bytes"), 0);
	int64_t unread = min64(max64(in_pipe + (int64_t)r->unsent.n, all - r->taken), all);
	if (unread == 0)
		return;
	json_set_int(input, "unread", unread);
	if (r->live[IN] >= 0)
		lseek(r->live[IN], -unread, SEEK_CUR);
}

bool
relay_finish(
    struct relay *r, const struct store *store, struct unsynced *unsynced, struct json *run)
{
	bool ok = true;

	for (int i = IN; i <= ERR; i++)
		if (!json_get(run, r->captures[i].name))
			ok = capture_finish(&r->captures[i], store, unsynced, run) && ok;
	note_unread(r, json_get(run, "stdin"));
	for (int i = IN; i <= ERR; i++) {
		if (r->scrubbing[i].changed)
			json_set_bool(json_get(run, r->captures[i].name), "scrubbed", true);
		if (r->trouble[i])
			json_set_bool(json_get(run, r->captures[i].name), "detached", true);
		if ((errno = r->trouble[i]) && errno != EPIPE)
			ok = fail_errno("can't pass on the command's %s", r->captures[i].name);
	}
	return ok;
}
