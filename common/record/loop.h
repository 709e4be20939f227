/* What filter.c shares with jobs.c. Private to record/. */
#pragma once

#include "common/record/filter.h"

enum {
	GROUP_MAX = 64
};

struct loop {
	const struct filter *filter;
	struct lines in;
	const char *file; /* the name of the input, unless it is standard input */
	struct buf out;
	enum status worst;
	bool started, any_input;
	struct record records[GROUP_MAX];
	struct arena arenas[GROUP_MAX];
};

/* Work on the first `count` records, whose lines are set, and append the results to l->out. */
bool loop_work(struct loop *, size_t count);
bool loop_fill(struct loop *);
bool loop_flush(struct loop *);

/* Read l->in to its end, with filter->jobs processes doing the work. */
bool jobs_run(struct loop *);
