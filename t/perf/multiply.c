/* usage: multiply COUNT. The unit of b-range's speed: libsodium's scalar multiplication. */
#include <sodium.h>
#include <stdlib.h>

int
main(int argc, char **argv)
{
	unsigned char point[32], scalar[32];

	if (argc != 2 || sodium_init() < 0)
		return 2;
	crypto_core_ristretto255_random(point);
	crypto_core_ristretto255_scalar_random(scalar);
	for (long count = strtol(argv[1], NULL, 10); count > 0; count--)
		if (crypto_scalarmult_ristretto255(point, scalar, point) != 0)
			return 1;
	return 0;
}
