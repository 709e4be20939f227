/* JSON-RPC from a descriptor. What is said of a bad message is itself a good one. */
#include "cmd/b-mcp/wrap.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	struct inlet in = { .fd = input_fd(input), .mends = input.n & 1 };
	struct skimmer skimmer = { 0 };

	skim(&skimmer, input);
	must_round_trip(arena, json_lossy(arena, input));
	while (!in.ended) {
		inlet_fill(&in);
		for (struct message m; inlet_next(&in, arena, &m);) {
			AUTO_BUF struct buf answer = { 0 };

			MUST(m.fault || m.json);
			flow_named(json_get(m.params, "arguments"));
			if (m.fault)
				rpc_fault(&answer, &m);
			else if (is_request(&m))
				rpc_result(&answer, m.id, m.json);
			MUST(!m.fault || !answer.n || json_parse_any(arena, buf_str(&answer)));
		}
	}
	buf_free(&in.data);
}
