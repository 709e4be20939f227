/* How far this worker's tasks have come, by its ledger. Nothing else is believed on resuming. */
#pragma once

#include "cmd/b-eval/eval.h"

struct progress {
	struct eval *eval;
	struct arena arena;
	struct ledger_view view;
	struct history history;
	struct evidence evidence;
	int receipts;         /* if not -1, each that is looked at is written here */
	struct json *witness; /* the `ledger` section of a grant that names one */
	bool skips_logs;      /* then a trial that only its tests' log can settle is an error */
};

#define AUTO_PROGRESS __attribute__((cleanup(progress_close)))

/* Read the ledger as it is now. Close it even if this fails. */
bool progress_open(struct progress *, struct eval *);
void progress_close(struct progress *);

typedef bool task_visitor(void *context, struct arena *, const struct json *task, struct trials *);
/* With no progress, only the tasks are given. */
bool tasks_visit(const struct eval *, struct progress *, task_visitor *, void *context);
