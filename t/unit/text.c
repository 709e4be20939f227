#include "t/unit/expect.h"

/* A text, then as text_escape() and text_quote() show it. */
static const char *const shown[][3] = {
	{ "a/b.c", "a/b.c", "a/b.c" },
	{ "", "", "''" },
	{ "it's $x", "it's $x", "'it'\\''s $x'" },
	{ "\xc3\xa9", "\xc3\xa9", "'\xc3\xa9'" },
	{ "\033[2J\n", "\\x1b[2J\\x0a", "$'\\x1b[2J\\x0a'" },
	{ "'\\\xff", "'\\\\xff", "$'\\'\\\\\\xff'" },
	{ "\x7f\xc2\x9b", "\\x7f\\xc2\\x9b", "$'\\x7f\\xc2\\x9b'" },
	{ "\xe2\x80\xa8", "\\xe2\\x80\\xa8", "$'\\xe2\\x80\\xa8'" },
};

int
main(void)
{
	static const char *const not_numbers[] = { "", "01", "-1", "+1", " 1", "1x",
		"9223372036854775808" };
	int64_t n;

	for (size_t i = 0; i < LEN(shown); i++) {
		AUTO_BUF struct buf escaped = { 0 }, quoted = { 0 };

		text_escape(&escaped, str(shown[i][0]));
		text_quote(&quoted, str(shown[i][0]));
		EXPECT(streq(buf_cstr(&escaped), shown[i][1]), buf_str(&escaped));
		EXPECT(streq(buf_cstr(&quoted), shown[i][2]), buf_str(&quoted));
	}
	for (size_t i = 0; i < LEN(not_numbers); i++)
		EXPECT(!text_to_int(str(not_numbers[i]), &n), str(not_numbers[i]));
	EXPECT(text_to_int(str("9223372036854775807"), &n) && n == INT64_MAX, str("the most"));
	EXPECT(text_to_int(str("0"), &n) && n == 0, str("zero"));
	return expect_end();
}
