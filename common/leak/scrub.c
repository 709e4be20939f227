#include "common/leak/scrub.h"

#include <ctype.h>

#include "common/leak/spell.h"

enum {
	PATTERN_LEAST = 6,
	PART_LEAST = 10
};

static void
add_pattern(struct scrubber *s, struct arena *arena, struct str pattern)
{
	for (size_t i = 0; i < s->count; i++)
		if (str_eq(s->patterns[i], pattern))
			return;
	if (pattern.n < PATTERN_LEAST)
		return;
	if ((s->count & (s->count - 1)) == 0) { /* full at 0, 1, 2, 4 ... */
		struct str *more = arena_alloc(arena, 2 * s->count + 1, sizeof(*more));

		s->patterns = s->count ? memcpy(more, s->patterns, s->count * sizeof(*more)) : more;
	}
	s->patterns[s->count++] = bytes(arena_str(arena, pattern), pattern.n);
}

/* Each byte among `from` becomes its fellow in `to`. */
static void
add_changed(
    struct scrubber *s, struct arena *arena, struct str text, const char *from, const char *to)
{
	char *copy = arena_str(arena, text);

	for (char *c = copy; (c = strpbrk(c, from)); c++)
		*c = to[strchr(from, *c) - from];
	add_pattern(s, arena, bytes(copy, text.n));
}

static void
add_escaped(struct scrubber *s, struct arena *arena, struct str value)
{
	AUTO_BUF struct buf upper = { 0 }, lower = { 0 }, json = { 0 }, slashed = { 0 };

	for (size_t i = 0; i < value.n; i++) {
		unsigned char c = (unsigned char)value.p[i];
		bool plain = isalnum(c) || strchr("-._~", c), quoted = strchr("\"\\\n", c);

		buf_printf(&upper, plain ? "%c" : "%%%02X", c);
		buf_printf(&lower, plain ? "%c" : "%%%02x", c);
		buf_printf(&json, quoted ? "\\%c" : "%c", c == '\n' ? 'n' : c);
		buf_printf(&slashed, quoted || c == '/' ? "\\%c" : "%c", c == '\n' ? 'n' : c);
	}
	add_pattern(s, arena, buf_str(&upper));
	add_pattern(s, arena, buf_str(&lower));
	add_pattern(s, arena, buf_str(&json));
	add_pattern(s, arena, buf_str(&slashed));
}

void
scrubber_add(struct scrubber *s, struct arena *arena, struct str value)
{
	AUTO_BUF struct buf room = { 0 };

	for (enum spelling how = SPELL_PLAIN; how < SPELLINGS; how++) {
		struct str text = spell(&room, value, how);

		add_pattern(s, arena, text);
		if (how == SPELL_HEX)
			add_changed(s, arena, text, "abcdef", "ABCDEF");
		if (how >= SPELL_BASE64)
			add_changed(s, arena, text, "+/", "-_");
		/* base64(1) breaks its lines, and a terminal adds to a newline. */
		for (size_t at = 0; how == SPELL_BASE64 && text.n > 76 && at < text.n; at += 76)
			add_pattern(s, arena,
			    bytes(text.p + at, (size_t)min64(76, (int64_t)(text.n - at))));
	}
	add_escaped(s, arena, value);
	/* Newlines and quotes are escaped in many ways, so what is between them counts by itself.
	 */
	for (const char *at = arena_str(arena, value); *at; at += strspn(at, "\r\n\"\\")) {
		struct str part = bytes(at, strcspn(at, "\r\n\"\\"));

		if (count_symbols(part) >= PART_LEAST && !strchr("-{ \t", *at))
			add_pattern(s, arena, part);
		at += part.n;
	}
}

bool
scrub(const struct scrubber *s, char *data, size_t size)
{
	bool changed = false;

	if (!size || !s->count)
		return false;
	for (const struct str *p = s->patterns; p < s->patterns + s->count; p++)
		for (char *at = data; (at = memmem(at, size - (size_t)(at - data), p->p, p->n));
		     at += p->n) {
			memset(at, '*', p->n);
			changed = true;
		}
	return changed;
}

/* The length of the longest end of the text with which a pattern starts. */
static size_t
open_end(const struct scrubber *s, struct str text)
{
	const char *end = text.p + text.n, *first = end;

	for (const struct str *p = s->patterns; p < s->patterns + s->count; p++)
		for (const char *at = end - min64((int64_t)text.n, (int64_t)p->n - 1);
		     at < first && (at = memchr(at, *p->p, (size_t)(first - at))); at++)
			if (!memcmp(at, p->p, (size_t)(end - at)))
				first = at;
	return (size_t)(end - first);
}

static size_t
open_line(const struct scrubber *s, struct str text)
{
	size_t longest = 0, n = 0;

	for (size_t i = 0; i < s->count; i++)
		longest = s->patterns[i].n > longest ? s->patterns[i].n : longest;
	while (n < text.n && n < longest && text.p[text.n - 1 - n] != '\n')
		n++;
	return n;
}

struct str
scrub_next(const struct scrubber *s, struct scrubbing *st, struct str data, bool last)
{
	if (s->count == 0)
		return data;
	if (st->given)
		memmove(st->text.p, st->text.p + st->given, st->text.n -= st->given);
	buf_put(&st->text, data);
	st->changed |= scrub(s, st->text.p, st->text.n);
	st->given =
	    st->text.n - (last ? 0 : (st->blind ? open_line : open_end)(s, buf_str(&st->text)));
	return bytes(buf_str(&st->text).p, st->given);
}
