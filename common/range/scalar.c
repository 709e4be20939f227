#include "common/range/scalar.h"

#include <nettle/sha3.h>
#include <pthread.h>
#include <sodium.h>

#include "common/base/file.h"

enum {
	UNIFORM_SIZE = 2 * ELEMENT_SIZE
};

/* Lifted above zero and brought back, so that the sign needs no branch. */
struct scalar
scalar_of(wide n)
{
	struct scalar lifted = { { 0 } }, lift = { { [9] = 1 } };

	n += (wide)1 << 72;
	for (int i = 0; i < 10; i++)
		lifted.b[i] = (unsigned char)(n >> 8 * i);
	return scalar_sub(lifted, lift);
}

struct scalar
scalar_reduce(const unsigned char *uniform)
{
	struct scalar s;

	crypto_core_ristretto255_scalar_reduce(s.b, uniform);
	return s;
}

struct scalar
scalar_random(void)
{
	unsigned char uniform[UNIFORM_SIZE];

	random_fill(uniform, sizeof(uniform));

	struct scalar s = scalar_reduce(uniform);
	sodium_memzero(uniform, sizeof(uniform));
	return s;
}

bool
scalar_is_canonical(struct scalar s)
{
	unsigned char padded[UNIFORM_SIZE] = { 0 };

	memcpy(padded, s.b, sizeof(s.b));
	return crypto_verify_32(scalar_reduce(padded).b, s.b) == 0;
}

struct scalar
scalar_add(struct scalar a, struct scalar b)
{
	crypto_core_ristretto255_scalar_add(a.b, a.b, b.b);
	return a;
}

struct scalar
scalar_sub(struct scalar a, struct scalar b)
{
	crypto_core_ristretto255_scalar_sub(a.b, a.b, b.b);
	return a;
}

struct scalar
scalar_mul(struct scalar a, struct scalar b)
{
	struct scalar product;

	crypto_core_ristretto255_scalar_mul(product.b, a.b, b.b);
	return product;
}

struct scalar
scalar_negate(struct scalar a)
{
	crypto_core_ristretto255_scalar_negate(a.b, a.b);
	return a;
}

struct scalar
scalar_add_product(struct scalar a, struct scalar b, struct scalar c)
{
	return scalar_add(a, scalar_mul(b, c));
}

void
scalars_invert(struct scalar *inverses, const struct scalar *all, size_t count)
{
	struct scalar product = SCALAR_ONE, rest;

	for (size_t i = 0; i < count; i++) {
		inverses[i] = product;
		product = scalar_mul(product, all[i]);
	}
	crypto_core_ristretto255_scalar_invert(rest.b, product.b);
	while (count-- > 0) {
		inverses[count] = scalar_mul(inverses[count], rest);
		rest = scalar_mul(rest, all[count]);
	}
}

struct point
point_add(struct point p, struct point q)
{
	crypto_core_ristretto255_add(p.b, p.b, q.b);
	return p;
}

struct point
point_sub(struct point p, struct point q)
{
	crypto_core_ristretto255_sub(p.b, p.b, q.b);
	return p;
}

/* libsodium calls it a failure when the product is the identity, but still writes that. */
struct point
point_mul(struct scalar s, struct point p)
{
	struct point product = { { 0 } };
	UNUSED int is_identity = crypto_scalarmult_ristretto255(product.b, s.b, p.b);

	return product;
}

/* Before 1.0.19, libsodium overlooks the top bit. */
bool
point_is_sound(struct point p)
{
	return p.b[ELEMENT_SIZE - 1] < 0x80 && !sodium_is_zero(p.b, sizeof(p.b)) &&
	    crypto_core_ristretto255_is_valid_point(p.b);
}

static struct generators all_generators;

static void
make_chain(struct point chain[BITS_MAX], const char label[5])
{
	unsigned char uniform[BITS_MAX][UNIFORM_SIZE];
	struct sha3_256_ctx shake;

	sha3_256_init(&shake);
	sha3_256_update(&shake, strlen("GeneratorsChain"), (const uint8_t *)"GeneratorsChain");
	sha3_256_update(&shake, 5, (const uint8_t *)label);
	sha3_256_shake(&shake, sizeof(uniform), *uniform);
	for (size_t i = 0; i < BITS_MAX; i++)
		crypto_core_ristretto255_from_hash(chain[i].b, uniform[i]);
}

static void
make_generators(void)
{
	struct generators *g = &all_generators;
	unsigned char uniform[UNIFORM_SIZE];
	struct sha3_512_ctx sha3;

	crypto_scalarmult_ristretto255_base(g->B.b, SCALAR_ONE.b);
	sha3_512_init(&sha3);
	sha3_512_update(&sha3, sizeof(g->B.b), g->B.b);
	sha3_512_digest(&sha3, sizeof(uniform), uniform);
	crypto_core_ristretto255_from_hash(g->C.b, uniform);
	make_chain(g->G, "G\0\0\0");
	make_chain(g->H, "H\0\0\0");
}

const struct generators *
generators(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_generators);
	return &all_generators;
}

/* The value is masked, since libsodium would leave by another path if it were zero. */
struct point
commit_to(struct scalar value, struct scalar blinding)
{
	const struct generators *g = generators();
	struct scalar mask = scalar_random();

	return point_sub(
	    point_add(point_mul(scalar_add(value, mask), g->B), point_mul(blinding, g->C)),
	    point_mul(mask, g->B));
}
