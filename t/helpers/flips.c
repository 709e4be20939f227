/*
 * usage: flips payload|sig|tlogProof <RECEIPT
 *
 * Print a copy of the receipt for each byte of that part, with one bit of that byte flipped.
 */
#include <stdio.h>

#include "common/base/codec.h"
#include "common/base/file.h"
#include "common/json/json.h"

int
main(int argc, char **argv)
{
	AUTO_BUF struct buf text = { 0 }, part = { 0 }, encoded = { 0 }, line = { 0 };
	AUTO_ARENA struct arena arena = { 0 };

	if (argc != 2 || !read_rest(0, MiB, &text))
		return 2;

	struct json *receipt = json_parse(&arena, buf_str(&text));
	struct json *signature = json_item(json_get(receipt, "signatures"), 0);
	struct json *value = json_get(streq(argv[1], "sig") ? signature : receipt, argv[1]);
	bool plain = streq(argv[1], "tlogProof");

	if (!json_is(value, JSON_STRING) || (!plain && !base64_decode(&part, value->string)))
		return 2;
	if (plain)
		buf_put(&part, value->string);
	for (size_t i = 0; i < part.n; i++) {
		/* In text, only the lowest bit is sure to leave UTF-8 well formed. */
		int bit = plain ? 1 : 1 << i % 8;

		part.p[i] = (char)(part.p[i] ^ bit);
		encoded.n = line.n = 0;
		base64_encode(&encoded, buf_str(&part));
		value->string = buf_str(plain ? &part : &encoded);
		json_write(&line, receipt);
		puts(buf_cstr(&line));
		part.p[i] = (char)(part.p[i] ^ bit);
	}
	return 0;
}
