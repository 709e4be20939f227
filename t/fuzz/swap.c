/* Placeholders in a header, a query or a body. A value goes only to its host, and breaks no line.
 */
#include "cmd/b-broker/client.h"
#include "t/fuzz/lib/fuzz.h"

static struct secret secret = { .name = "TOKEN" };

/* These stand in for watch.c and the vault. */
__typeof__(watch_scrubber) __wrap_watch_scrubber;
__typeof__(watch_secret) __wrap_watch_secret;
__typeof__(secret_use) __wrap_secret_use;

const struct scrubber *
__wrap_watch_scrubber(void)
{
	static const struct scrubber one = { .count = 1 };

	return &one;
}

const struct secret *
__wrap_watch_secret(const char *name UNUSED)
{
	return &secret;
}

bool
__wrap_secret_use(int vault UNUSED, struct arena *arena UNUSED, const char *name UNUSED,
    const struct domain *domain UNUSED, struct secret *now)
{
	*now = secret;
	return true;
}

static bool
has_break(struct str text)
{
	return memchr(text.p, '\r', text.n) || memchr(text.p, '\n', text.n);
}

void
fuzz(struct arena *arena, struct str input)
{
	unsigned choice = take_byte(&input);
	struct str header = take_field(arena, &input);
	struct call call = { .secure = choice & 4, .json = json_new(arena, JSON_OBJECT) };
	struct swap swap = { &call, .values = json_new(arena, JSON_OBJECT) };
	AUTO_BUF struct buf out = { 0 };

	secret.value = take_field(arena, &input);
	secret.json =
	    json_parse(arena, str("{\"hosts\":[\"example.org\"],\"in\":[\"query\",\"body\"]}"));
	broker.egress = json_parse(arena, str("{\"secrets\":[\"TOKEN\"]}"));
	MUST(host_parse(str(choice & 8 ? "example.org:443" : "example.com:443"), &call.wish.host));
	if (swap_in(&swap, &out, (choice & 3) % (IN_BODY + 1), header, input)) {
		MUST(has_break(input) || !has_break(buf_str(&out)));
		MUST((choice & 12) == 12 || str_eq(buf_str(&out), input));
	}
	arena_free(&call.arena);
}
