/*
 * usage: unit-range numbers|encodings|bounds|constants
 *
 * The last prints what a published description can be searched for.
 */
#include "common/range/claim.h"
#include "t/unit/expect.h"

#define POWER(n) ((wide)1 << (n))

static struct arena arena;

static void
numbers(void)
{
	static const char *const good[] = { "0", "7", "-1", "9007199254740992",
		"-9223372036854775808", "18446744073709551615" };
	static const char *const bad[] = { "", "-", "--1", "1-", "+1", "1.0", "1e3", "0x10", "1 2",
		"1,000", "/", ":", "-9223372036854775809", "18446744073709551616",
		"9999999999999999999999999999999999999", "?????????????????????????????????????",
		"340282366920938463463374607431768211457",
		"00000000000000000000000000000000000001" };
	wide n;

	for (size_t i = 0; i < LEN(good); i++)
		EXPECT(number_parse(str(good[i]), &n) && streq(number_text(&arena, n), good[i]),
		    str(good[i]));
	for (size_t i = 0; i < LEN(bad); i++)
		EXPECT(!number_parse(str(bad[i]), &n), str(bad[i]));
	EXPECT(!number_parse(BYTES("1\0"), &n), str("NUL"));
	EXPECT(number_parse(str("-000000000000000000000000000000000012"), &n) && n == -12,
	    str("padded"));
	EXPECT(number_parse(str("-0"), &n) && n == 0, str("-0"));
}

/* Is `p` taken for `q`? The transcript plays no part here, so only the decoding can refuse it. */
static bool
passes_for(struct point p, struct point q)
{
	return terms_cancel(
	    (struct term[]){ { SCALAR_ONE, p }, { scalar_negate(SCALAR_ONE), q } }, 2);
}

/* 2^255 - 19 less the point's field element, which is its other square root. */
static struct point
negative_of(struct point p)
{
	int borrow = 0;

	for (size_t i = 0; i < ELEMENT_SIZE; i++) {
		int byte = (i == 0 ? 0xed : i == ELEMENT_SIZE - 1 ? 0x7f : 0xff) - p.b[i] - borrow;

		borrow = byte < 0;
		p.b[i] = (unsigned char)byte;
	}
	return p;
}

static void
encodings(void)
{
	const struct point identity = { { 0 } };
	struct scalar order = scalar_negate(SCALAR_ONE);

	for (size_t i = 0; i <= BITS_MAX; i++) {
		struct point p = i < BITS_MAX ? generators()->G[i] : identity, high = p;

		high.b[ELEMENT_SIZE - 1] |= 0x80;
		EXPECT(passes_for(p, p) && point_is_sound(p) == (i < BITS_MAX), str("canonical"));
		EXPECT(!passes_for(high, p) && !point_is_sound(high), str("top bit"));
		EXPECT(!passes_for(negative_of(p), p) && !point_is_sound(negative_of(p)),
		    str("negative"));
	}
	EXPECT(scalar_is_canonical(order), str("the order less one"));
	order.b[0]++;
	EXPECT(!scalar_is_canonical(order), str("the order"));
}

/* The prover is made to go on whether or not the claim is true. */
static void
try_value(struct bounds b, unsigned bits, wide value)
{
	struct opening o = { value, scalar_random() };
	struct claim c = { commit_to(scalar_of(value), o.blinding), b, .label = str("") };
	struct json *line = json_new(&arena, JSON_OBJECT);
	struct str about = str(arena_printf(&arena, "%s in %s..%s", number_text(&arena, value),
	    number_text(&arena, b.min), number_text(&arena, b.max)));
	bool within = value >= b.min && value <= b.max;
	AUTO_BUF struct buf proof = { 0 };

	claim_prove(&c, &o, &proof);
	json_set_hex(line, "proof", buf_str(&proof));
	EXPECT(proof.n == 2 * bulletproof_size(bits), about);
	EXPECT(claim_is_true(&c, &o) == within, about);
	EXPECT(claim_holds(&c, json_get(line, "proof")) == within, about);
}

static void
bounds(void)
{
	static const struct {
		struct bounds b;
		unsigned bits;
	} edges[] = {
		{ { 0, 0 }, 8 },
		{ { NUMBER_MOST, NUMBER_MOST }, 8 },
		{ { NUMBER_LEAST, NUMBER_LEAST }, 8 },
		{ { -255, 0 }, 8 },
		{ { 0, POWER(8) }, 16 },
		{ { 1, POWER(16) }, 16 },
		{ { -1, POWER(16) - 1 }, 32 },
		{ { 1, POWER(32) }, 32 },
		{ { 0, POWER(32) }, 64 },
		{ { 0, NUMBER_MOST }, 64 },
		{ { NUMBER_LEAST, INT64_MAX }, 64 },
	};

	for (size_t i = 0; i < LEN(edges); i++) {
		for (int outside = 0; outside <= 1; outside++) {
			try_value(edges[i].b, edges[i].bits, edges[i].b.min - outside);
			try_value(edges[i].b, edges[i].bits, edges[i].b.max + outside);
		}
	}
	for (int i = 0; i < 40; i++) {
		size_t width = 1 + draw(i % 4 ? 255 : 65535);
		wide min = NUMBER_LEAST + draw(SIZE_MAX);

		try_value((struct bounds){ min, min + width }, width < 256 ? 8 : 16,
		    min - width / 2 + draw(2 * width));
	}
}

static void
print(const unsigned char *b)
{
	for (size_t i = 0; i < ELEMENT_SIZE; i++)
		printf("%02x", b[i]);
	putchar('\n');
}

static void
constants(void)
{
	const struct generators *g = generators();
	const struct point some[] = { g->B, g->C, g->G[0], g->G[63], g->H[0], g->H[63] };
	unsigned char drawn[ELEMENT_SIZE];
	struct transcript t;

	for (size_t i = 0; i < LEN(some); i++)
		print(some[i].b);
	transcript_start(&t, str("test protocol"));
	transcript_add(&t, "some label", str("some data"));
	transcript_draw(&t, "challenge", drawn, sizeof(drawn));
	print(drawn);
}

int
main(int argc, char **argv)
{
	const char *part = argc == 2 ? argv[1] : "";

	if (streq(part, "constants")) {
		constants();
		return 0;
	}
	if (streq(part, "numbers"))
		numbers();
	if (streq(part, "encodings"))
		encodings();
	if (streq(part, "bounds"))
		bounds();
	return expect_end();
}
