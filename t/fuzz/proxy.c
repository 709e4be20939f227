/* The site's proxy, its exceptions, and a host. No login can add a header. */
#include <unistd.h>

#include "cmd/b-broker/upstream.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	struct call call = { .json = json_new(arena, JSON_OBJECT) };
	const struct proxy *p;

	broker.egress = json_parse(arena, str("{\"proxy\":\"env\"}"));
	/* setenv() would keep every value for ever. */
	char *given[] = { arena_printf(
		              arena, "https_proxy=%s", arena_str(arena, take_field(arena, &input))),
		arena_printf(arena, "no_proxy=%s", arena_str(arena, take_field(arena, &input))),
		NULL };
	char **before = environ;

	environ = given;
	if (upstream_start() && given[0][strlen("https_proxy=")] &&
	    host_parse(input, &call.wish.host) && (p = proxy_for(&call)))
		MUST(!*p->login || streq(strpbrk(p->login, "\r\n"), "\r\n"));
	environ = before;
	arena_reset(&broker.arena);
}
