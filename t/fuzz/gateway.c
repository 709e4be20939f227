/* What a client sends to b-mcp over HTTP. There is one session, with nothing behind it. */
#include "cmd/b-mcp/listen.h"
#include "t/fuzz/lib/fuzz.h"

/* These stand in for listen-session.c. */
struct client_session *
session_new(struct gateway *g)
{
	return g->sessions;
}

struct client_session *
session_find(struct gateway *g, struct str id)
{
	return str_eq(id, str("1")) ? g->sessions : NULL;
}

struct link *
session_link(
    const struct gateway *g UNUSED, const struct client_session *s UNUSED, struct id id UNUSED)
{
	return NULL;
}

void
session_end(struct gateway *g UNUSED, struct client_session *s UNUSED)
{
}

void
fuzz(struct arena *arena UNUSED, struct str input)
{
	static struct gateway g;
	struct link l = { .fd = input_fd(str("")) };

	g.token = digest_of(str("sesame"));
	link_start(&l);
	buf_put(&l.in, input);
	for (link_work(&g, &l); l.phase == LINK_WAITING; link_work(&g, &l))
		link_finish(&l, str("{}"));
	MUST(!g.sessions->out.n || memmem(input.p, input.n, "sesame", 6));
	buf_free(&g.sessions->out);
	http_message_free(&l.request);
	buf_free(&l.in);
	buf_free(&l.out);
}
