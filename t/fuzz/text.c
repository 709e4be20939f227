/* The smallest formats: UTF-8, base64, hexadecimal, numbers, amounts, times and terms. */
#include "common/authority/terms.h"
#include "common/base/clock.h"
#include "common/base/codec.h"
#include "common/base/quantity.h"
#include "common/crypto/digest.h"
#include "common/range/number.h"
#include "t/fuzz/lib/fuzz.h"

static void
read_codes(struct str input)
{
	AUTO_BUF struct buf text = { 0 }, data = { 0 };
	struct digest d;

	base64_encode(&text, input);
	MUST(base64_decode(&data, buf_str(&text)) && str_eq(buf_str(&data), input));
	text.n = data.n = 0;
	base64_decode(&data, input);
	if (base64_decode_exact(input, d.b, sizeof(d.b))) {
		base64_encode(&text, digest_bytes(&d));
		MUST(str_eq(buf_str(&text), input));
	}
	if (hex_decode(input, d.b, sizeof(d.b)))
		MUST(str_eq(str(digest_hex(d).s), input));
	digest_parse_typed(input, &d);
}

static void
read_numbers(struct arena *arena, struct str input)
{
	const char *word = arena_str(arena, input);
	int64_t n, again;
	wide number, same;
	termset terms = 0;

	if (text_to_int(input, &n))
		MUST(streq(arena_printf(arena, "%" PRId64, n), word));
	if (number_parse(input, &number))
		MUST(number_parse(str(number_text(arena, number)), &same) && same == number);
	if (timestamp_parse(input, &n) && timestamp_parse(str(timestamp(n).s), &again))
		MUST(again == n);
	MUST(!duration_parse(word, &n) || n >= 0);
	MUST(!size_parse(word, &n) || n >= 0);
	terms_parse(&capability_terms, word, &terms);
}

void
fuzz(struct arena *arena, struct str input)
{
	AUTO_BUF struct buf shown = { 0 };

	text_escape(&shown, input);
	text_quote(&shown, input);
	must_be_harmless(buf_str(&shown));
	MUST(!utf8_valid(input) || utf8_valid(utf8_clip(input, input.n / 2)));
	MUST(text_trim(input).n <= input.n);
	text_is_utf16(input);
	text_is_name(input);
	read_codes(input);
	read_numbers(arena, input);
}
