/* A record's `events`: one link for each stage, hashing what it added and the link before. */
#pragma once

#include "common/record/record.h"

/* In pipeline order. */
enum step {
	STEP_CANON,
	STEP_POLICY,
	STEP_ADMIT,
	STEP_TOKEN,
	STEP_BEGIN,
	STEP_RUN,
	STEP_RANGE,
	STEP_SEAL,
	STEP_COUNT
};

/* If its last stage was a runner, that one's name; or NULL. */
const char *chain_runner(const struct json *record);
/* Did the stages that this one needs come before, and none of its own place or a later one? */
bool chain_admits(const struct record *, enum step);
void chain_extend(struct record *, enum step);
/* Does every link hold? Fails with STATUS_FORGED. */
bool chain_holds(const struct json *record);
