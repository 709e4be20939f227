/* usage: bare-verify COUNT. Check one Ed25519 signature of a short message, so many times. */
#include <sodium.h>

#include "common/base/text.h"

int
main(int argc, char **argv)
{
	unsigned char public[crypto_sign_PUBLICKEYBYTES], secret[crypto_sign_SECRETKEYBYTES];
	unsigned char message[64] = { 0 }, signature[crypto_sign_BYTES];
	int64_t count;

	if (argc != 2 || !text_to_int(str(argv[1]), &count) || sodium_init() < 0)
		return 2;
	crypto_sign_keypair(public, secret);
	crypto_sign_detached(signature, NULL, message, sizeof(message), secret);
	while (count-- > 0)
		if (crypto_sign_verify_detached(signature, message, sizeof(message), public) != 0)
			return 1;
	return 0;
}
