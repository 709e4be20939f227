#include "common/json/json.h"
#include "common/base/error.h"
#include "t/unit/expect.h"

static struct arena arena;

/* A text, and its canonical form. */
static const char *const accepted[][2] = {
	{ " \t\r\n{ \"b\" : [ 1 , true , null ] , \"a\" : { } }\r\n",
	    "{\"a\":{},\"b\":[1,true,null]}" },
	{ "7", "7" },
	{ "-0", "0" },
	{ "[56.000]", "[56]" },
	{ "[9007199254740991,-9007199254740991]", "[9007199254740991,-9007199254740991]" },
	{ "\"\\u0041\\/\\u00e9\\u007f\"", "\"A/\xc3\xa9\x7f\"" },
	{ "\"\\u0008\\u0009\\u000A\\u000c\\u000D\\u001F\"", "\"\\b\\t\\n\\f\\r\\u001f\"" },
	{ "\"\\uD83D\\ude00\"", "\"\xf0\x9f\x98\x80\"" },
	{ "\"\\udbff\\udfff\\ud840\\udc00\"", "\"\xf4\x8f\xbf\xbf\xf0\xa0\x80\x80\"" },
	{ "\"\\\\ud800\"", "\"\\\\ud800\"" },
	{ "{\"a\\u0000b\":1,\"a\":2}", "{\"a\":2,\"a\\u0000b\":1}" },
	{ "{\"\\ue000\":1,\"\\ud800\\udc00\":2}", "{\"\xf0\x90\x80\x80\":2,\"\xee\x80\x80\":1}" },
};

/* A text, and part of why it is refused. */
static const char *const refused[][2] = {
	{ "", "ends too soon" },
	{ "{\"a\":[1", "ends too soon" },
	{ "\"abc", "ends too soon" },
	{ "{} \"abc", "text follows the value" },
	{ "{}{}", "text follows the value" },
	{ "1 2", "text follows the value" },
	{ "{\"a\":1,\"a\":1}", "duplicate key \"a\"" },
	{ "[{\"a\":1,\"b\":2,\"\\u0061\":3}]", "duplicate key \"a\"" },
	{ "\"\\ud800\"", "a lone surrogate" },
	{ "\"\\uDC00\"", "a lone surrogate" },
	{ "\"\\ud800\\u0041\"", "a lone surrogate" },
	{ "\"\\udc00\\ud800\"", "a lone surrogate" },
	{ "\"\\\\\\ud800\"", "a lone surrogate" },
	{ "\"\xc0\xaf\"", "not UTF-8" },
	{ "\"\xe0\x80\xaf\"", "not UTF-8" },
	{ "\"\xed\xa0\x80\"", "not UTF-8" },
	{ "\"\xf4\x90\x80\x80\"", "not UTF-8" },
	{ "\"a long plain start \x80\"", "at byte 21: text that is not UTF-8" },
	{ "\"\xe2\x82", "not UTF-8" },
	{ "\xff\xfe{", "UTF-16" },
	{ "\f{}", "a raw control character" },
	{ "[1,\v2]", "a raw control character" },
	{ "\"a\tb\"", "invalid character inside string" },
	{ "1.5", "plain integer" },
	{ "[1.01]", "plain integer" },
	{ "[1e2]", "plain integer" },
	{ "[1.0e2]", "plain integer" },
	{ "[9007199254740992]", "plain integer" },
	{ "[-9007199254740992]", "plain integer" },
	{ "[18446744073709551617]", "plain integer" },
	{ "[01]", "parse error" },
	{ "[1,]", "parse error" },
	{ "{a:1}", "lexical error" },
	{ "[NaN]", "lexical error" },
	{ "// no", "at byte 1: lexical error: probable comment" },
	{ "\"\\x41\"", "lexical error" },
};

static struct str
written(const struct json *value)
{
	AUTO_BUF struct buf out = { 0 };

	json_write(&out, value);
	return bytes(arena_str(&arena, buf_str(&out)), out.n);
}

static bool
becomes(struct str text, struct str canonical)
{
	const struct json *value = json_parse(&arena, text);

	return value && str_eq(written(value), canonical);
}

static bool
is_refused(struct str text, const char *why)
{
	return !json_parse(&arena, text) && error_status() == STATUS_INVALID &&
	    strstr(error_text(), why);
}

static void
strictness(void)
{
	for (size_t i = 0; i < LEN(accepted); i++)
		EXPECT(becomes(str(accepted[i][0]), str(accepted[i][1])), str(accepted[i][0]));
	for (size_t i = 0; i < LEN(refused); i++)
		EXPECT(is_refused(str(refused[i][0]), refused[i][1]), str(refused[i][0]));
	EXPECT(is_refused(BYTES("{}\0"), "a raw control character"), str("a last NUL"));
}

/* Arrays so deep, with so many zeros in the innermost. */
static struct str
nest(size_t depth, size_t zeros)
{
	AUTO_BUF struct buf text = { 0 };

	for (size_t i = 0; i < depth; i++)
		buf_putc(&text, '[');
	for (size_t i = 0; i < zeros; i++)
		buf_puts(&text, i ? ",0" : "0");
	for (size_t i = 0; i < depth; i++)
		buf_putc(&text, ']');
	return str(arena_str(&arena, buf_str(&text)));
}

static void
limits(void)
{
	struct str deep = nest(JSON_DEPTH_MAX, 1), wide = nest(1, JSON_VALUES_MAX - 1);

	EXPECT(becomes(deep, deep), deep);
	EXPECT(is_refused(nest(JSON_DEPTH_MAX + 1, 1), "nested more than 32 deep"), deep);
	EXPECT(becomes(wide, wide), wide);
	EXPECT(is_refused(nest(1, JSON_VALUES_MAX), "more than 524288 values"), wide);
}

static void
lookups(void)
{
	struct str text = str("{\"a\":{\"b\":7},\"n\":\"x\\u0000\",\"raw\":{\"base64\":\"/w==\"},"
	                      "\"more\":{\"base64\":\"/w==\",\"x\":1}}");
	struct json *v = json_parse(&arena, text);

	EXPECT(json_to_int(json_at(v, "a.b"), 0) == 7, text);
	EXPECT(!json_at(v, "a.b.c") && !json_at(v, "z.b") && !json_get(NULL, "a"), text);
	EXPECT(!json_text_at(v, "n") && !json_to_name(&arena, json_get(v, "n")), text);
	EXPECT(streq(json_to_name(&arena, json_get(v, "raw")), "\xff"), text);
	EXPECT(!json_to_name(&arena, json_get(v, "more")), text);
	EXPECT(json_remove(json_copy(&arena, v), "a") && json_get(v, "a"), text);
	EXPECT(json_remove(v, "a") && !json_remove(v, "a") && json_count(v) == 3, text);
}

/* Plain runs move the awkward characters through every place in a word of eight bytes. */
static struct str
some_text(bool with_nul)
{
	static const char *const pieces[] = { "a", "abc", "plain text", "\"", "\\", "\\ud800", "\n",
		"\x1f", "\x7f", "\xc3\xa9", "\xef\xbf\xbf", "\xee\x80\x80", "\xf0\x9f\x98\x80" };
	AUTO_BUF struct buf text = { 0 };

	for (size_t n = draw(6); n > 0; n--) {
		buf_puts(&text, pieces[draw(LEN(pieces))]);
		if (with_nul && draw(10) == 0)
			buf_putc(&text, '\0');
	}
	return bytes(arena_str(&arena, buf_str(&text)), text.n);
}

static struct json *
some_value(int depth)
{
	enum json_type type = (enum json_type)draw(depth ? JSON_OBJECT + 1 : JSON_ARRAY);
	struct json *v = json_new(&arena, type);

	if (type == JSON_BOOL)
		return json_bool(&arena, draw(2));
	if (type == JSON_INT)
		return json_int(&arena, (int64_t)draw(2 * JSON_INT_MAX + 1) - JSON_INT_MAX);
	if (type == JSON_STRING)
		return json_string(&arena, some_text(true));
	for (size_t n = type == JSON_NULL ? 0 : draw(8); n > 0; n--) {
		struct json *member = some_value(depth - 1);

		if (type == JSON_ARRAY)
			json_push(v, member);
		else
			json_set(v, some_text(false).p, member);
	}
	return v;
}

static bool
alike(const struct json *a, const struct json *b)
{
	if (!b || a->type != b->type || a->n != b->n)
		return false;
	for (size_t i = 0; i < a->n; i++)
		if ((a->type == JSON_OBJECT && !str_eq(a->members[i].key, b->members[i].key)) ||
		    !alike(json_item(a, i), json_item(b, i)))
			return false;
	if (a->type == JSON_STRING)
		return str_eq(a->string, b->string);
	return a->type > JSON_STRING || a->integer == b->integer;
}

static void
round_trips(void)
{
	for (int i = 0; i < 5000; i++) {
		arena_reset(&arena);

		const struct json *value = some_value(4);
		struct str text = written(value);
		char *damaged = arena_str(&arena, text);

		EXPECT(alike(value, json_parse(&arena, text)), text);
		damaged[draw(text.n)] ^= (char)(1 + draw(255));
		if ((value = json_parse(&arena, bytes(damaged, text.n))))
			EXPECT(becomes(written(value), written(value)), bytes(damaged, text.n));

		value = json_parse(&arena, written(json_bytes(&arena, bytes(damaged, text.n))));
		EXPECT(str_eq(json_to_bytes(&arena, value), bytes(damaged, text.n)), text);
	}
}

int
main(int argc UNUSED, char **argv)
{
	if (streq(argv[1], "strictness"))
		strictness();
	if (streq(argv[1], "limits"))
		limits();
	if (streq(argv[1], "lookups"))
		lookups();
	if (streq(argv[1], "round-trips"))
		round_trips();
	return expect_end();
}
