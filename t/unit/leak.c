#include "common/leak/leak.h"

#include <ctype.h>

#include "common/base/codec.h"
#include "common/leak/scrub.h"
#include "t/unit/expect.h"

enum spelling {
	PLAIN,
	REVERSED,
	HEX,
	BASE64,
	SOME_PERCENT,
	TWICE_PERCENT,
	BACKSLASHED,
	SPACED,
	WRAPPED_IN_JSON,
	SPELLINGS
};

static void
put_noise(struct buf *b, size_t most)
{
	for (size_t n = draw(most); n > 0; n--)
		buf_putc(b, (char)draw(256));
}

static void
put_byte(struct buf *out, enum spelling how, unsigned char c)
{
	if (how == HEX)
		buf_printf(out, draw(2) ? "%02x" : "%02X ", c);
	else if (how == SOME_PERCENT && draw(2))
		buf_printf(out, "%%%02X", c);
	else if (how == TWICE_PERCENT && draw(2))
		buf_printf(out, "%%25%02x", c);
	else if (how == BACKSLASHED && draw(2))
		buf_printf(out, draw(2) ? "\\x%02x" : "\\u%04x", c);
	else if (how == SPACED)
		buf_printf(out, "%c%c", toupper(c), " -.\n"[draw(4)]);
	else
		buf_printf(out, how == WRAPPED_IN_JSON && !draw(4) ? "%c\\n" : "%c", c);
}

static void
spell(struct buf *out, enum spelling how, struct str value)
{
	AUTO_BUF struct buf whole = { 0 };

	put_noise(&whole, 7);
	buf_put(&whole, value);
	put_noise(&whole, 7);
	if (how == BASE64)
		base64_encode(out, buf_str(&whole));
	for (size_t i = 0; how != BASE64 && i < value.n; i++)
		put_byte(out, how, (unsigned char)value.p[how == REVERSED ? value.n - 1 - i : i]);
}

static uint32_t
scan_in_pieces(const struct leaks *l, struct str text)
{
	struct leak_cursor cursor = { 0 };
	uint32_t found = 0;

	for (size_t n; !found && text.n; text = str_from(text, n))
		found =
		    leaks_scan(l, &cursor, bytes(text.p, n = 1 + draw(text.n < 9 ? text.n : 9)));
	return found;
}

int
main(void)
{
	static const char alphabet[] = "abcdefghijklmnopqrstuvwxyzABCDEFXYZ0123456789/+_-";
	static struct buf values[40];
	struct leaks l = { 0 };

	EXPECT(leaks_find(&l, str("anything")) == 0, str("no values"));
	EXPECT(!scrub(&(struct scrubber){ 0 }, (char[]){ "anything" }, 8), str("no values"));
	EXPECT(!leaks_add(&l, str("a-b-c-d-e-f-g"), 1), str("seven letters"));
	for (uint32_t i = 0; i < LEN(values); i++) {
		for (size_t n = i < 36 ? 16 + i : 100 * (size_t)(i - 34); n > 0; n--)
			buf_putc(&values[i], alphabet[draw(sizeof(alphabet) - 1)]);
		EXPECT(leaks_add(&l, buf_str(&values[i]), i + 1), buf_str(&values[i]));
		if (i % 16 == 0)
			leaks_prepare(&l);
	}
	leaks_prepare(&l);
	for (int round = 0; round < 4000; round++) {
		AUTO_BUF struct buf text = { 0 };
		size_t which = draw(LEN(values));

		put_noise(&text, 300);
		buf_puts(&text, " ");
		EXPECT(scan_in_pieces(&l, buf_str(&text)) == 0, buf_str(&text));
		buf_put(&text, bytes(values[which].p, 6)); /* a false start */
		spell(&text, (enum spelling)(round % SPELLINGS), buf_str(&values[which]));
		put_noise(&text, 30);
		EXPECT(scan_in_pieces(&l, buf_str(&text)) == which + 1, buf_str(&text));
	}
	leaks_free(&l);
	return expect_end();
}
