/* b-run only starts the stages and reads their result. It decides, runs and signs nothing. */
#pragma once

#include <sys/types.h>

#include "common/json/json.h"

/* As timeout(1) has them. */
enum {
	EXIT_TIMEOUT = 124,
	EXIT_TROUBLE = 125,
	EXIT_REFUSED = 126,
	EXIT_NOT_FOUND = 127,
	EXIT_SIGNAL = 128
};

/* The receipt passes through b-run between APPEND and EXPORT, where it is saved. */
enum place {
	CANON,
	POLICY,
	ADMIT,
	TOKEN,
	BEGIN,
	DOMAIN,
	CELL,
	RANGE,
	SEAL,
	APPEND,
	EXPORT,
	VERIFY,
	PLACES
};

struct command {
	const char **words; /* NULL-ended */
	size_t count;
	pid_t pid;
};

struct pipeline {
	struct arena *arena;
	struct command stages[PLACES]; /* one with no words is left out */
	const char *key;
	int receipt_from, receipt_to, verdict_from;
	bool signal_passed;
};

/* pipeline.c */
void command_add(struct pipeline *, enum place, const char *word);
/* As a shell would take it. */
void pipeline_print(const struct pipeline *, const char *receipt_file, struct buf *);
/* Make --key this host's key, here and in every stage. */
bool pipeline_use_key(const struct pipeline *);
/* Start the stages up to APPEND, and VERIFY. */
bool pipeline_start(struct pipeline *);
bool pipeline_read(struct pipeline *, int fd, struct buf *);
/* Send the receipt through EXPORT, if that has words by now, and VERIFY. */
bool pipeline_pass(struct pipeline *, struct str receipt);
/* Reap the stages. Says so if one was killed. */
void pipeline_wait(struct pipeline *);

/* receipt.c */
bool receipt_is_stream(const char *file);
bool receipt_can_be_saved(const char *flag, const char *file);
/* Is the file none of those that a run needs? Call it after pipeline_use_key(). */
bool receipt_spares(struct arena *, const char *flag, const char *file, const char *policy);
/* Returns where it went: `file`, or else a new file in the state directory. */
const char *receipt_save(struct arena *, const char *file, struct str receipt);

/* approval.c: b-token costs a process, so it is added only where it could say yes. */
void add_token(struct pipeline *, const char *park);
/* Start from a parked request in place of a proposal. Returns its challenge, or NULL. */
const struct json *resume_from(struct pipeline *, const char *file, char **answers);

/* hint.c: if the host has this command, say which --tool flags would bring it in. */
void hint_at_tool(struct arena *, const char *name);
/* A guest takes no --tool. */
void hint_at_guest(struct arena *, const char *name);

/* summary.c */
struct outcome {
	const struct json *record;            /* from b-verify */
	const char *receipt, *dir, *key, *vm; /* the last three as given, or NULL */
	bool quiet, is_replay, may_park;
};

void outcome_tell(struct arena *, const struct outcome *);
int outcome_status(const struct json *record);
