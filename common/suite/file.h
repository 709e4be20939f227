/*
 * A suite's bundle is a tar of its plan, a bundle from each worker, and the score. It is read in
 * place. See bulkhead-suite(5).
 */
#pragma once

#include "common/bundle/bundle.h"
#include "common/bundle/map.h"
#include "common/bundle/tar.h"
#include "common/suite/score.h"

#define SUITE_PLAN "suite.jsonl"
#define SUITE_WORKERS "workers/"
#define SUITE_RESULTS "results.jsonl"
#define SUITE_SCORE "score.json"

/* An extent that is absent has an offset of 0. A zeroed suite_file is closed. */
struct suite_file {
	int fd; /* the caller's */
	struct arena arena;
	struct suite suite;
	struct extent plan, results, score, workers[SUITE_WORKERS_MAX];
	struct extent *tasks; /* each one's line */
	struct map numbers;   /* of the tasks, from 1, by what ledgers call them */
};

/* Is this tar a suite's bundle? */
bool suite_file_ahead(struct tar_reader);
/* List its members, and check the tasks against the plan. Fails with STATUS_FORGED. */
bool suite_file_open(struct suite_file *, struct tar_reader);
/* The second half of that, for a caller that has set `fd` and the extents. */
bool suite_file_read_plan(struct suite_file *);
void suite_file_close(struct suite_file *);

/* What a caller has to add. Each function is optional, and may fail. */
struct audit {
	const struct trust *trust;
	void *context;
	bool (*worker)(void *context, struct bundle *);
	bool (*receipt)(void *context, struct arena *, struct receipt *);
	bool (*task)(void *context, struct json *result, const struct trials *);
};

/* recompute.c: verify each worker's bundle, and work out the score. It lives in the file's arena.
 */
struct json *suite_recompute(struct suite_file *, const struct audit *);
/* That, and then hold the file's own score and results to it. Returns the signed score. */
struct json *suite_verify(
    struct suite_file *, const struct audit *, struct signer *, struct digest *);
