/* Joining the caller's terminal to a cell's private one, whose master end b-cell holds. */
#pragma once

#include <sys/ioctl.h>
#include <termios.h>

#include "common/base/base.h"

struct terminal {
	int master;
	bool remote;       /* it is in a guest, and `master` is a socket that takes its size */
	int input, output; /* the caller's streams, which need not be terminals */
	bool raw;
	bool end_repeated; /* since the private one last read by lines */
	struct termios saved;
	struct winsize size;
};

/* Give the private terminal the caller's settings, and make the caller's pass every key on. */
void terminal_join(struct terminal *, int master, bool remote, int input, int output);
void terminal_follow_size(struct terminal *);
/* The command has been stopped from its terminal. Stop our own job, and return when resumed. */
void terminal_suspend(struct terminal *);
/* What to type for end of input. */
char terminal_end_key(const struct terminal *);
/* Call it now and then after that. A line editor loses an end that was typed before it started. */
void terminal_repeat_end(struct terminal *);
void terminal_restore(struct terminal *);
