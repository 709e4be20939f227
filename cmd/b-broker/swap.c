/* Putting a secret's value where its placeholder is. */
#include <ctype.h>
#include <strings.h>

#include "cmd/b-broker/client.h"
#include "common/base/codec.h"

/*
 * A server may show others what it was sent, such as a User-Agent or a comment. So unless the
 * secret says otherwise, its value goes only into a header that is meant for one.
 */
static bool
belongs_in(const struct secret *s, struct arena *arena, enum part part, struct str header)
{
	static const char *const signs[] = { "auth", "key", "token", "secret", "password",
		"cookie" };
	const struct json *places = json_get(s->json, "in");
	const char *name = part == IN_HEADER ? arena_str(arena, header)
	    : part == IN_QUERY               ? "query"
	                                     : "body";

	for (size_t i = 0; i < json_count(places); i++)
		if (!strcasecmp(name, json_to_text(json_item(places, i))))
			return true;
	for (size_t i = 0; i < LEN(signs); i++)
		if (strcasestr(name, signs[i]))
			return true;
	return false;
}

/* Its grant is read afresh, since it may have been revoked. A request is one use. */
static bool
value_of(struct swap *swap, const struct secret *then, struct str *value)
{
	struct call *c = swap->call;
	struct secret now;

	*value = then->value;
	if (json_get(swap->values, then->name))
		return true;
	if (!c->secure && !swap->stays_inside && !json_is_true(json_get(then->json, "http")))
		return call_refuse(c, 403, "secret",
		    "the secret %s would travel unencrypted; use https, or b-secret add "
		    "--allow-http",
		    then->name);
	if (!secret_use(broker.vault, &c->arena, then->name, broker.domain, &now))
		return call_refuse(c, 403, "secret", "%s", error_text());
	if (!str_eq(now.value, then->value) || !secret_is_for(&now, &c->wish.host))
		return call_refuse(
		    c, 403, "secret", "the secret %s has been changed; run again", then->name);
	json_set_bool(swap->values, then->name, true);
	json_push_text(json_get(c->json, "secrets") ? json_get(c->json, "secrets")
	                                            : json_set_new(c->json, "secrets", JSON_ARRAY),
	    then->name);
	return true;
}

static bool
put_value(struct swap *swap, struct buf *out, enum part part, struct str value, bool quoted)
{
	for (size_t i = 0; i < value.n; i++) {
		unsigned char c = (unsigned char)value.p[i];

		if (part == IN_HEADER && iscntrl(c))
			return call_refuse(swap->call, 403, "secret",
			    "a value of several lines can't go in a header");
		if (part == IN_HEADER || isalnum(c) || strchr("-._~", c) ||
		    (quoted && !iscntrl(c) && !strchr("\"\\", c)))
			buf_putc(out, (char)c);
		else if (quoted && strchr("\"\\\n", c))
			buf_printf(out, "\\%c", c == '\n' ? 'n' : c);
		else
			buf_printf(out, quoted ? "\\u%04x" : "%%%02X", c);
	}
	return true;
}

/* A body that starts as JSON does gets JSON's escapes, and any other a form's. */
static bool
replace(struct swap *swap, struct buf *out, enum part part, struct str header, struct str text)
{
	struct arena *arena = &swap->call->arena;
	bool quoted = part == IN_BODY && text.n && (*text.p == '{' || *text.p == '[');

	for (const char *at; (at = memmem(text.p, text.n, PLACEHOLDER, strlen(PLACEHOLDER)));) {
		size_t start = (size_t)(at - text.p), end = start + strlen(PLACEHOLDER);

		while (end < text.n && (isalnum((unsigned char)text.p[end]) || text.p[end] == '_'))
			end++;

		const char *name =
		    arena_str(arena, str_from(bytes(at, end - start), strlen(PLACEHOLDER)));
		const struct secret *s = json_has_text(json_get(broker.egress, "secrets"), name)
		    ? watch_secret(name)
		    : NULL;
		bool swaps = s && secret_is_for(s, &swap->call->wish.host) &&
		    belongs_in(s, arena, part, header);
		struct str value;

		if (s && !swaps && secret_is_for(s, &swap->call->wish.host))
			json_set_text(swap->call->json, "unswapped", name);
		buf_put(out, bytes(text.p, swaps ? start : end));
		if (swaps &&
		    !(value_of(swap, s, &value) && put_value(swap, out, part, value, quoted)))
			return false;
		text = str_from(text, end);
	}
	buf_put(out, text);
	return true;
}

bool
swap_in(struct swap *swap, struct buf *out, enum part part, struct str header, struct str text)
{
	AUTO_BUF struct buf login = { 0 }, swapped = { 0 };

	if (watch_scrubber()->count == 0) {
		buf_put(out, text);
		return true;
	}
	if (part != IN_HEADER || text.n < 6 || strncasecmp(text.p, "Basic ", 6) != 0 ||
	    !base64_decode(&login, str_from(text, 6)))
		return replace(swap, out, part, header, text);
	if (!replace(swap, &swapped, part, header, buf_str(&login)))
		return false;
	if (str_eq(buf_str(&swapped), buf_str(&login))) {
		buf_put(out, text);
	} else {
		buf_puts(out, "Basic ");
		base64_encode(out, buf_str(&swapped));
	}
	return true;
}
