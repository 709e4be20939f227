#include "common/base/codec.h"

static const char digits[] = "0123456789abcdef";
static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* What each character is worth in base64, or X. */
enum {
	X = 64
};
/* clang-format off */
static const unsigned char worth[128] = {
	 X,  X,  X,  X,  X,  X,  X,  X,  X,  X,  X,  X,  X,  X,  X,  X,
	 X,  X,  X,  X,  X,  X,  X,  X,  X,  X,  X,  X,  X,  X,  X,  X,
	 X,  X,  X,  X,  X,  X,  X,  X,  X,  X,  X, 62,  X, 62,  X, 63,
	52, 53, 54, 55, 56, 57, 58, 59, 60, 61,  X,  X,  X,  X,  X,  X,
	 X,  0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10, 11, 12, 13, 14,
	15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25,  X,  X,  X,  X, 63,
	 X, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40,
	41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51,  X,  X,  X,  X,  X,
};
/* clang-format on */

void
hex_encode(char *out, struct str data)
{
	for (size_t i = 0; i < data.n; i++) {
		*out++ = digits[(unsigned char)data.p[i] >> 4];
		*out++ = digits[data.p[i] & 15];
	}
	*out = '\0';
}

static int
nibble(char c)
{
	return c >= '0' && c <= '9' ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

bool
hex_decode(struct str text, void *out, size_t size)
{
	if (text.n != 2 * size)
		return false;
	for (size_t i = 0; i < size; i++) {
		int high = nibble(text.p[2 * i]), low = nibble(text.p[2 * i + 1]);

		if (high < 0 || low < 0)
			return false;
		((unsigned char *)out)[i] = (unsigned char)(high << 4 | low);
	}
	return true;
}

void
base64_encode(struct buf *out, struct str data)
{
	const unsigned char *in = (const unsigned char *)data.p;
	size_t size = (data.n + 2) / 3 * 4;
	char *p = buf_room(out, size);

	for (size_t i = 0; i < data.n; i += 3) {
		bool two = i + 1 < data.n, three = i + 2 < data.n;
		int group = in[i] << 16 | (two ? in[i + 1] << 8 : 0) | (three ? in[i + 2] : 0);

		*p++ = alphabet[group >> 18];
		*p++ = alphabet[group >> 12 & 63];
		*p++ = (char)(two ? alphabet[group >> 6 & 63] : '=');
		*p++ = (char)(three ? alphabet[group & 63] : '=');
	}
	out->n += size;
}

/* Four characters into three bytes. */
static inline bool
decode_group(const char *in, char *out)
{
	uint32_t a = worth[in[0] & 127], b = worth[in[1] & 127];
	uint32_t c = worth[in[2] & 127], d = worth[in[3] & 127];
	uint32_t group = a << 18 | b << 12 | c << 6 | d;

	out[0] = (char)(group >> 16);
	out[1] = (char)(group >> 8);
	out[2] = (char)group;
	return !((a | b | c | d) & X) && !((in[0] | in[1] | in[2] | in[3]) & 128);
}

bool
base64_decode(struct buf *out, struct str text)
{
	if (text.n >= 4 && text.n % 4 == 0 && text.p[text.n - 1] == '=')
		text.n -= text.p[text.n - 2] == '=' ? 2 : 1;

	size_t rest = text.n % 4, whole = text.n - rest;
	char *p = buf_room(out, whole / 4 * 3 + 3);

	for (size_t i = 0; i < whole; i += 4, p += 3)
		if (!decode_group(text.p + i, p))
			return false;
	if (rest) {
		char last[] = "AAAA";

		memcpy(last, text.p + whole, rest);
		if (rest == 1 || !decode_group(last, p) || p[rest - 1] != 0)
			return false;
		p += rest - 1;
	}
	out->n = (size_t)(p - out->p);
	return true;
}

bool
base64_decode_exact(struct str text, void *out, size_t size)
{
	AUTO_BUF struct buf data = { 0 }, again = { 0 };

	if (!base64_decode(&data, text) || data.n != size)
		return false;
	base64_encode(&again, buf_str(&data));
	memcpy(out, buf_str(&data).p, size);
	return str_eq(text, buf_str(&again));
}

void
armor_put(struct buf *out, const char *label, struct str data, int columns)
{
	AUTO_BUF struct buf text = { 0 };

	base64_encode(&text, data);
	buf_printf(out, "-----BEGIN %s-----\n", label);
	for (size_t at = 0; at < text.n; at += (size_t)columns)
		buf_printf(out, "%.*s\n", (int)min64((int64_t)(text.n - at), columns), text.p + at);
	buf_printf(out, "-----END %s-----\n", label);
}
