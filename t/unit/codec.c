#include <sodium.h>

#include "common/base/codec.h"
#include "t/unit/expect.h"

static bool
decodes(const char *text, struct str wanted)
{
	AUTO_BUF struct buf data = { 0 };

	return base64_decode(&data, str(text)) && str_eq(buf_str(&data), wanted);
}

static void
spellings(void)
{
	static const char *const bad_base64[] = { "Z",
		"Zg=", "Z===", "====", "Zh==", "Zm9=", "Zg==Zg==", "Zm9v\n", "Zm 9v", "Zm9\xf6",
		"Zm9v=", "=Zm9" };
	static const char *const bad_hex[] = { "", "0aF0", "0af", "0af00", "0ag0", " af0" };
	AUTO_BUF struct buf data = { 0 };
	char out[2];

	for (size_t i = 0; i < LEN(bad_base64); i++)
		EXPECT(!base64_decode(&data, str(bad_base64[i])) && !data.n, str(bad_base64[i]));
	EXPECT(decodes("Zm9vYg==", str("foob")), str("padded"));
	EXPECT(base64_decode_exact(str("+/8="), out, 2), str("exact"));
	EXPECT(!base64_decode_exact(str("-_8="), out, 2), str("the other alphabet"));
	EXPECT(!base64_decode_exact(str("+/8"), out, 2), str("not padded"));
	EXPECT(!base64_decode_exact(str("Zm9v"), out, 2), str("too long"));

	for (size_t i = 0; i < LEN(bad_hex); i++)
		EXPECT(!hex_decode(str(bad_hex[i]), out, 2), str(bad_hex[i]));
	EXPECT(hex_decode(str("0af0"), out, 2) && !memcmp(out, "\x0a\xf0", 2), str("0af0"));
}

/* libsodium is the second opinion. */
static void
agreement(void)
{
	enum {
		MOST = 70
	};
	static const int variants[] = { sodium_base64_VARIANT_URLSAFE,
		sodium_base64_VARIANT_URLSAFE_NO_PADDING, sodium_base64_VARIANT_ORIGINAL_NO_PADDING,
		sodium_base64_VARIANT_ORIGINAL };
	unsigned char raw[MOST], back[MOST];
	char ours[2 * MOST], theirs[2 * MOST];

	for (size_t round = 0; round < 2000; round++) {
		AUTO_BUF struct buf text = { 0 };
		struct str data = bytes(raw, round % MOST);

		for (size_t i = 0; i < MOST; i++)
			raw[i] = (unsigned char)draw(256);
		for (size_t v = 0; v < LEN(variants); v++) {
			sodium_bin2base64(theirs, sizeof(theirs), raw, data.n, variants[v]);
			EXPECT(decodes(theirs, data), str(theirs));
		}
		base64_encode(&text, data);
		EXPECT(streq(buf_cstr(&text), theirs), data);

		hex_encode(ours, data);
		EXPECT(streq(ours, sodium_bin2hex(theirs, sizeof(theirs), raw, data.n)), data);
		EXPECT(hex_decode(str(ours), back, data.n) && !memcmp(back, raw, data.n), data);
	}
}

int
main(void)
{
	spellings();
	agreement();
	return expect_end();
}
