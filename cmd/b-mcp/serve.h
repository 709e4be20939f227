/* b-mcp serve: each call is one proposal, which a worker takes through the ordinary stages. */
#pragma once

#include "cmd/b-mcp/layer.h"
#include "cmd/b-mcp/mcp.h"
#include "common/store/manifest.h"

struct server {
	struct options options;
	const char *layer;
	bool apply;
	int64_t output_max;
	struct json *keys; /* flags for b-verify */

	struct layer_head head;
	termset labels; /* all that this session's calls have had */
};

/* serve-tools.c */
enum tool {
	TOOL_RUN,
	TOOL_READ,
	TOOL_WRITE,
	TOOL_INSPECT,
	TOOL_CHECKSUM,
	TOOL_VERIFY,
	TOOL_COUNT
};

/* TOOL_COUNT for none. It accepts NULL. */
enum tool tool_named(const char *);
struct json *tools_list(struct arena *);
/* Are these just the arguments that the tool's schema has? If so, add them to `arguments`. */
bool tool_takes(enum tool, const struct json *given, struct json *arguments);
struct json *tool_proposal(enum tool, struct arena *, const struct json *arguments);

/* serve-call.c: in the worker. The stages may still be clearing up when it returns. */
struct json *call_perform(struct server *, struct stages *, enum tool, const struct json *given);

/* serve-changes.c */
bool changes_load(const struct store *, const struct json *record, struct manifest *changes);
/* Did git only bring its index up to date with the files' times? In doubt, no. */
bool changes_only_refresh(
    const struct store *, const struct json *record, const struct manifest *changes);
/* Would the run's own grant admit the tree that it left? */
bool changes_fit(const struct store *, const struct json *record, const struct manifest *changes);

/* serve-index.c: do they differ only in what git can work out again? */
bool indexes_stage_the_same(struct str then, struct str now);

/* serve-result.c */
struct outcome {
	enum tool tool;
	const struct json *record; /* from b-verify */
	struct json *receipt;
	const char *trouble, *notice; /* with keeping its changes; or NULL */
	int64_t offset;
	bool outside; /* it is about a file that is not in the workspace */
	bool refresh; /* of git's index, which counts as no change */
};

struct json *result_of_call(const struct server *, struct arena *, const struct outcome *);
struct json *result_of_check(struct arena *, const struct json *record);
/* Of a call that came to no receipt. */
struct json *result_of_failure(struct arena *);
