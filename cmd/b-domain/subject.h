/* The domain that a verb is about, and what it takes to look at it. */
#pragma once

#include "cmd/b-domain/inbox.h"
#include "common/store/store.h"

struct subject {
	struct arena arena;
	struct store store;
	struct domains all;
	struct domain domain;
	struct journal journal;
};

#define NO_SUBJECT ((struct subject){ .journal = JOURNAL_CLOSED })
#define AUTO_SUBJECT __attribute__((cleanup(subject_close)))

/* With NULL, only the state directory. */
bool subject_open(struct subject *, const char *name);
/* The same, for a verb that shows what agents wrote: it gives up writing but to the domains. */
bool subject_look(struct subject *, const char *name);
/* Read a domain afresh, and its root's state. It drops all that was in the arena. */
bool subject_load(struct subject *, const char *name);
/* Take its root's lock, and read it again under that. */
bool subject_lock(struct subject *);
/* Open and list an inbox under its root, with no delivery half made. */
bool subject_list(struct subject *, const char *name, struct inbox *);
void subject_close(struct subject *);

/* To sleep until the root's history grows. Take it before the first look. It may be -1. */
int history_watch(struct subject *);
/* False once a signal has come, or standard output has no reader. It may return early. */
bool history_wait(int watch);
