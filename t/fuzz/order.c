/* What passes between a cell and its runner: the order, and the broker's calls and notes. */
#include "common/cell/grant.h"
#include "common/egress/calls.h"
#include "common/runner/egress.h"
#include "t/fuzz/lib/fuzz.h"

static int
file_of(int dir, const char *name, struct str content)
{
	scratch_put(dir, name, content);
	return open_beneath(dir, name, O_RDONLY, 0);
}

void
fuzz(struct arena *arena, struct str input)
{
	const struct json *order = json_parse(arena, take_field(arena, &input));
	struct json *run = json_parse(arena, str("{\"egress\":{}}"));
	struct store store = { .tmp = scratch() };
	AUTO_CLOSE int calls = file_of(store.tmp, "calls", take_field(arena, &input));
	AUTO_CLOSE int notes = file_of(store.tmp, "notes", input);
	struct grant grant;

	grant_read(arena, order, &grant);
	calls_collect(&(struct egress){ .calls = calls, .notes = notes }, &store, NULL,
	    &(struct tripwire){ 0 }, run);
	calls_judge_fetch(run);
	must_round_trip(arena, run);
}

/* Every link of the log's chain holds. */
__typeof__(chain_follow) __wrap_chain_follow;

bool
__wrap_chain_follow(struct chain *chain, const struct json *call)
{
	return json_is(call, JSON_OBJECT) && ++chain->count;
}

/* The log is not kept. */
__typeof__(blob_adopt) __wrap_blob_adopt;

bool
__wrap_blob_adopt(const struct store *store UNUSED, int dir UNUSED, const char *name UNUSED,
    struct digest d UNUSED, int64_t size UNUSED)
{
	return fail(STATUS_ERROR, "no store");
}
