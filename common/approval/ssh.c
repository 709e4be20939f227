#include "common/approval/key.h"
#include "common/base/codec.h"

bool
ssh_take_byte(struct str *s, unsigned char *byte)
{
	if (s->n == 0)
		return false;
	*byte = (unsigned char)*s->p;
	*s = str_from(*s, 1);
	return true;
}

bool
ssh_take_u32(struct str *s, uint32_t *value)
{
	unsigned char byte;

	*value = 0;
	for (int i = 0; i < 4; i++) {
		if (!ssh_take_byte(s, &byte))
			return false;
		*value = *value << 8 | byte;
	}
	return true;
}

bool
ssh_take_string(struct str *s, struct str *value)
{
	uint32_t size;

	if (!ssh_take_u32(s, &size) || size > s->n)
		return false;
	*value = bytes(s->p, size);
	*s = str_from(*s, size);
	return true;
}

void
ssh_put_u32(struct buf *out, uint32_t value)
{
	for (int shift = 24; shift >= 0; shift -= 8)
		buf_putc(out, (char)(value >> shift));
}

void
ssh_put_string(struct buf *out, struct str value)
{
	ssh_put_u32(out, (uint32_t)value.n);
	buf_put(out, value);
}

/* Mail and chat indent, wrap and end lines as they please, so all white space is passed over. */
struct str
armor_take(struct arena *arena, struct str text, const char *label)
{
	const char *begin = arena_printf(arena, ARMOR_START "%s-----", label),
	           *start = strstr(arena_str(arena, text), begin),
	           *end =
	               start ? strstr(start, arena_printf(arena, "-----END %s-----", label)) : NULL;
	AUTO_BUF struct buf digits = { 0 }, blob = { 0 };

	if (!end)
		return (struct str){ 0 };
	for (const char *c = start + strlen(begin); c < end; c++)
		if (!strchr(" \t\r\n", *c))
			buf_putc(&digits, *c);
	return base64_decode(&blob, buf_str(&digits))
	    ? bytes(arena_str(arena, buf_str(&blob)), blob.n)
	    : (struct str){ 0 };
}
