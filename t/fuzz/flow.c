/* A wrapped server's secret answer, and then a request that may hold a value from it. */
#include "cmd/b-mcp/wrap-flow.c" /* NOLINT(bugprone-suspicious-include): to start afresh */
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	struct wrapper w = { .options.arena = arena };
	struct message answer, request;

	message_parse(arena, take_field(arena, &input), &answer);
	message_parse(arena, input, &request);
	if (answer.fault || request.fault)
		return;
	vault = scratch();
	own_known = known_new(arena);
	MUST(flow_learn(&w, arena, "a tool", answer.json));
	MUST(flow_is_clear(&w, arena, &request) ? !w.labels : error_status() == STATUS_REFUSED);
}
