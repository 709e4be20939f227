/*
 * The run is over when the workload ends. At the timeout, or on a signal from b-cell, every
 * process is asked to stop and has a grace period. The clock is kept here so that it runs even
 * while b-cell is stopped.
 */
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/cell/inside.h"

struct watch {
	const struct cell *cell;
	pid_t workload;
	int status;
	bool ended, stopping;
	enum report_kind ending;
	int64_t deadline;
};

/* Collect the dead. False when no child is left. */
static bool
reap(struct watch *w, int options)
{
	pid_t pid;
	int status;

	while ((pid = waitpid(-1, &status, options | __WALL)) > 0) {
		if (pid == w->workload && WIFSTOPPED(status)) {
			kill(
			    -1, SIGSTOP); /* b-cell will stop too, and then nothing measures them */
			tell(w->cell, REPORT_STOPPED, 0, "", -1);
		} else if (pid == w->workload) {
			w->status = status;
			w->ended = true;
		}
	}
	return pid == 0;
}

static void
ask_to_stop(struct watch *w, int number, enum report_kind why)
{
	if (w->stopping)
		return;
	w->stopping = true;
	w->ending = why;
	w->deadline = monotonic_ms() + GRACE_MS;
	kill(-1, number);
	kill(-1, SIGCONT);
}

/* A sender outside the cell has no process id in it. */
static void
take_signal(struct watch *w, int signals)
{
	struct signalfd_siginfo info;

	if (!read_exact(signals, &info, sizeof(info)) || info.ssi_signo == SIGCHLD ||
	    info.ssi_pid != 0 || info.ssi_code != SI_USER)
		return;
	if (info.ssi_signo == SIGNAL_RESUME)
		kill(-1, SIGCONT);
	else if (info.ssi_signo == SIGNAL_KILL_ALL)
		kill(-1, SIGKILL);
	else
		ask_to_stop(w, (int)info.ssi_signo, REPORT_CANCELLED);
}

void
supervise(struct cell *c, pid_t workload, const sigset_t *signals)
{
	struct pollfd fds[] = { { signalfd(-1, signals, 0), POLLIN, 0 },
		{ c->renames, POLLIN, 0 } };
	struct watch w = { .cell = c, .workload = workload, .ending = REPORT_ENDED };

	c->released_ms = monotonic_ms();
	w.deadline = c->released_ms + c->grant.timeout_ms;
	while (fds[0].fd >= 0 && reap(&w, WNOHANG | (c->grant.terminal ? WUNTRACED : 0)) &&
	    (w.stopping || !w.ended)) {
		int64_t left = w.deadline - monotonic_ms();

		if (left <= 0 && w.stopping)
			break;
		if (left <= 0)
			ask_to_stop(&w, SIGTERM, REPORT_TIMED_OUT);
		if (left <= 0 || poll(fds, LEN(fds), (int)min64(left, INT32_MAX)) <= 0)
			continue;
		if (fds[0].revents)
			take_signal(&w, fds[0].fd);
		if (fds[1].revents)
			rename_attend(c->renames);
	}
	kill(-1, SIGKILL);
	reap(&w, 0);
	tell(c, w.ending, w.status, "", -1);
	_exit(0);
}
