/*
 * SIGINT, SIGTERM and SIGHUP ask a tool to wind down, and a second one kills it. One request is
 * often delivered twice, to a process and to its group, so signals that come within
 * SIGNAL_ECHO_MS of the first count as the first.
 */
#pragma once

#include <signal.h>

#include "common/base/base.h"

enum {
	SIGNAL_ECHO_MS = 200
};

/* Start catching them, and ignore SIGPIPE and SIGXFSZ. Call it again in a forked child. */
bool signals_catch(void);
/* Hold them back, as must be done across a fork, until the next signals_catch or release. */
void signals_hold(void);
void signals_release(void);
/* Before an exec: pass on that SIGINT was ignored, which means only a terminal's is. */
void signals_bequeath(void);

/* The first signal's number, or 0. */
int signal_caught(void);
bool signal_from_terminal(void);
/* A descriptor that is readable from the first signal on. */
int signal_fd(void);
/* Die of this signal, as if it had never been caught. */
void signal_die(int number);
