/* A conversation through b-mcp wrap. Lines that start with "<" are the server's. */
#include <search.h>
#include <stdlib.h>

#include "cmd/b-mcp/wrap.h"
#include "t/fuzz/lib/fuzz.h"

/* These stand in for wrap-call.c, with a policy that allows all. */
bool
call_begin(struct wrapper *w UNUSED, struct pending *p)
{
	return (p->sent = !p->refusal) || fail(STATUS_REFUSED, "%s", p->refusal);
}

bool
call_awaits_person(const struct pending *p UNUSED)
{
	return false;
}

void
call_withdraw(struct wrapper *w UNUSED, struct pending *p UNUSED)
{
}

bool
call_may_answer(struct wrapper *w UNUSED, struct pending *p, const struct message *answer UNUSED)
{
	MUST(p->sent);
	return true;
}

void
call_end(struct wrapper *w UNUSED, struct pending *p, const struct message *answer UNUSED,
    const char *end UNUSED)
{
	MUST(p->sent);
}

/* And these for wrap-flow.c. */
bool
flow_refresh(struct wrapper *w UNUSED)
{
	return true;
}

bool
flow_label(struct wrapper *w UNUSED, termset labels UNUSED, const char *source UNUSED)
{
	return true;
}

bool
flow_is_clear(struct wrapper *w UNUSED, struct arena *arena UNUSED, const struct message *m)
{
	return !memmem(m->text.p, m->text.n, "canary", 6) || fail(STATUS_REFUSED, "a canary");
}

const struct json *
flow_grant(void)
{
	return NULL;
}

bool
flow_learn(struct wrapper *w UNUSED, struct arena *arena UNUSED, const char *source UNUSED,
    const struct json *answer UNUSED)
{
	return true;
}

/* So that an input can answer the wrapper's own request. */
__typeof__(token_new) __wrap_token_new;

struct token
__wrap_token_new(void)
{
	return (struct token){ "ours" };
}

static void
hear(struct wrapper *w, struct arena *arena, struct str line)
{
	bool from_server = str_skip(&line, "<");
	struct message m;

	message_parse(arena, exact(arena, line), &m);
	(from_server ? relay_from_server : relay_from_client)(w, arena, &m);
	relay_resume(w);
}

static void
must_be_messages(struct arena *arena, struct buf *out)
{
	struct str rest = buf_str(out), line;

	while (str_cut(&rest, '\n', &line))
		MUST(json_is(json_parse_any(arena, line), JSON_OBJECT));
	MUST(!rest.n);
	buf_free(out);
}

void
fuzz(struct arena *arena, struct str input)
{
	static struct wrapper w;
	struct str line;

	w = (struct wrapper){ .server = "server", .store.state.fd = scratch() };
	while (str_cut(&input, '\n', &line))
		hear(&w, arena, line);
	relay_excuse_client(&w);
	relay_abandon(&w, "the server has ended");
	MUST(!w.pending_count && !w.held);
	must_be_messages(arena, &w.to_client);
	must_be_messages(arena, &w.to_server);
	tdestroy(w.cancelled, free);
	w.cancelled = NULL;

	/* The next input starts with no list, and with none on its way. */
	hear(&w, arena, str("<{\"jsonrpc\":\"2.0\",\"id\":\"ours\",\"result\":{}}"));
	tools_changed();
}
