#include "common/base/signals.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/file.h"
#include "common/base/system.h"

static const int requests[] = { SIGINT, SIGTERM, SIGHUP };

static volatile sig_atomic_t caught, from_terminal;
static bool in_background; /* a script started us with &, and Ctrl-C is not meant for us */
static int64_t caught_at;
static int wake[2] = { -1, -1 };

static sigset_t
request_set(void)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < LEN(requests); i++)
		sigaddset(&set, requests[i]);
	return set;
}

static void
on_request(int number, siginfo_t *info, void *context UNUSED)
{
	int saved = errno;

	if (number == SIGINT && in_background && info->si_code > 0)
		return;
	if (!caught) {
		caught = number;
		caught_at = monotonic_ms();
		from_terminal = info->si_code > 0;
		write_all(wake[1], str("!"));
	} else if (monotonic_ms() - caught_at > SIGNAL_ECHO_MS) {
		signal_die(number);
	}
	errno = saved;
}

bool
signals_catch(void)
{
	struct sigaction action = { .sa_sigaction = on_request,
		.sa_flags = SA_SIGINFO | SA_RESTART };
	struct sigaction hangup, interrupt;

	close_fd(&wake[0]);
	close_fd(&wake[1]);
	if (!private_pipe(wake))
		return fail_errno("can't make a pipe");
	if (caught)
		write_all(wake[1], str("!"));
	action.sa_mask = request_set();
	in_background |=
	    sigaction(SIGINT, &action, &interrupt) == 0 && interrupt.sa_handler == SIG_IGN;
	sigaction(SIGTERM, &action, NULL);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* nohup(1) */
		sigaction(SIGHUP, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	signals_release();
	return true;
}

void
signals_hold(void)
{
	sigset_t set = request_set();

	sigprocmask(SIG_BLOCK, &set, NULL);
}

void
signals_release(void)
{
	sigset_t set = request_set();

	sigprocmask(SIG_UNBLOCK, &set, NULL);
}

void
signals_bequeath(void)
{
	if (in_background)
		signal(SIGINT, SIG_IGN);
}

int
signal_caught(void)
{
	return caught;
}

bool
signal_from_terminal(void)
{
	return from_terminal;
}

int
signal_fd(void)
{
	return wake[0];
}

void
signal_die(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}
