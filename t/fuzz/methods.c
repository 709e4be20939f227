/* A client's messages to b-mcp serve, as far as the proposals that its calls stand for. */
#include "cmd/b-mcp/serve.c" /* NOLINT(bugprone-suspicious-include): for the sake of take() */
#include "t/fuzz/lib/fuzz.h"

static void
propose(struct arena *arena, const struct job *j)
{
	struct json *arguments = json_new(arena, JSON_OBJECT);
	struct message m;

	message_parse(arena, buf_str(&j->text), &m);

	enum tool t = tool_named(json_text_at(m.params, "name"));
	if (tool_takes(t, json_get(m.params, "arguments"), arguments) && t != TOOL_VERIFY)
		must_round_trip(arena, tool_proposal(t, arena, arguments));
}

void
fuzz(struct arena *arena, struct str input)
{
	static struct server server;
	static struct session s = { .server = &server };
	struct message m;
	struct str line;

	while (str_cut(&input, '\n', &line)) {
		message_parse(arena, exact(arena, line), &m);
		take(&s, arena, &m);
	}
	tell_progress(&s);
	for (; s.count; drop_job(&s, s.jobs))
		propose(arena, s.jobs);
	for (struct str rest = buf_str(&s.out); str_cut(&rest, '\n', &line);)
		MUST(json_parse_any(arena, line));
	buf_free(&s.out);
}
