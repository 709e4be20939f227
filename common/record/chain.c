#include "common/record/chain.h"

#include "common/authority/request.h"
#include "common/base/clock.h"

static const struct {
	const char *tool;
	const char *sections[4];
	bool optional;
} steps[STEP_COUNT] = {
	[STEP_CANON] = { "b-canon", { "id", "request", "context" }, false },
	[STEP_POLICY] = { "b-policy", { "decision" }, false },
	[STEP_ADMIT] = { "b-admit", { "inputs" }, false },
	[STEP_TOKEN] = { "b-token", { "approval" }, true },
	[STEP_BEGIN] = { "b-ledger", { "attempt" }, true },
	[STEP_RUN] = { "b-cell", { "run" }, false },
	[STEP_RANGE] = { "b-range", { "range" }, true },
	[STEP_SEAL] = { "b-seal", { NULL }, false },
};

/* STEP_COUNT for a tool that this version does not know. */
static enum step
step_of(const struct json *event)
{
	const char *tool = json_text_at(event, "tool");
	enum step step = STEP_CANON;

	if (streq(tool, "b-vm") || streq(tool, "b-domain") || streq(tool, "b-secret") ||
	    streq(tool, "b-mcp"))
		return STEP_RUN;
	while (step < STEP_COUNT && !streq(tool, steps[step].tool))
		step++;
	return step;
}

/* The digest of the array [hash before, tool, time, status, section...]. What is absent is null. */
static struct hex
link_hash(const struct json *record, const struct json *before, const struct json *event)
{
	static const char *const members[] = { "tool", "time", "status", NULL };
	AUTO_BUF struct buf text = { 0 };

	buf_putc(&text, '[');
	json_write(&text, json_get(before, "hash"));
	for (const char *const *name = members; *name; name++) {
		buf_putc(&text, ',');
		json_write(&text, json_get(event, *name));
	}
	for (const char *const *name = steps[step_of(event)].sections; *name; name++) {
		buf_putc(&text, ',');
		json_write(&text, json_get(record, *name));
	}
	buf_putc(&text, ']');
	return digest_hex(digest_of(buf_str(&text)));
}

const char *
chain_runner(const struct json *record)
{
	const struct json *events = json_get(record, "events"),
	                  *last = json_item(events, json_count(events) - 1);

	return step_of(last) == STEP_RUN ? json_text_at(last, "tool") : NULL;
}

bool
chain_admits(const struct record *r, enum step step)
{
	const struct json *events = json_get(r->json, "events");
	bool seen[STEP_COUNT] = { false };

	for (size_t i = 0; i < json_count(events); i++) {
		const struct json *event = json_item(events, i);

		if (step_of(event) >= step)
			return fail(STATUS_FORGED,
			    "the record has been through %s already; each stage "
			    "comes once, in the order of bulkhead(7)",
			    json_text_at(event, "tool"));
		seen[step_of(event)] = true;
	}
	seen[STEP_ADMIT] |= !op_needs_cell(request_op(json_get(r->json, "request")));
	/* A record that stands in for a bad line starts its chain where that was found. */
	for (enum step s = STEP_CANON; s < step && !json_get(r->json, "line"); s++)
		if (!seen[s] && !steps[s].optional)
			return fail(STATUS_FORGED,
			    "the record has not been through %s, which must come before %s",
			    steps[s].tool, steps[step].tool);
	return true;
}

void
chain_extend(struct record *r, enum step step)
{
	struct json *events = json_get(r->json, "events"), *event = json_new(r->arena, JSON_OBJECT);

	if (!events)
		events = json_set_new(r->json, "events", JSON_ARRAY);
	json_set_text(event, "status", status_name(r->status));
	json_set_text(event, "time", timestamp_now().s);
	json_set_text(event, "tool", step == STEP_RUN ? tool_name() : steps[step].tool);
	json_set_text(
	    event, "hash", link_hash(r->json, json_item(events, json_count(events) - 1), event).s);
	json_push(events, event);
}

bool
chain_holds(const struct json *record)
{
	const struct json *events = json_get(record, "events"), *before = NULL;

	for (size_t i = 0; i < json_count(events); i++) {
		const struct json *event = json_item(events, i);

		if (step_of(event) < STEP_COUNT &&
		    !streq(json_text_at(event, "hash"), link_hash(record, before, event).s))
			return fail(
			    STATUS_FORGED, "link %zu of the chain of events does not hold", i + 1);
		before = event;
	}
	return (step_of(before) == STEP_SEAL &&
	           streq(json_text_at(before, "status"), json_text_at(record, "status"))) ||
	    fail(STATUS_FORGED,
	        "the chain of events does not end in b-seal and the record's status");
}
