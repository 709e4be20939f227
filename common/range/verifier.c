/*
 * A proof holds if two sums of multiples of points are the identity: one says that t is right for
 * V, and the other that it is the inner product. Each is added to the batch with a random weight.
 */
#include "common/range/bulletproof.h"

struct challenges {
	struct scalar x, z, w;
	struct scalar u[ROUNDS_MOST + 1], inverse[ROUNDS_MOST + 1]; /* after the rounds' comes y */
};

static void
add_term(struct batch *b, struct scalar factor, struct point point)
{
	buf_put(&b->terms, bytes(&(struct term){ factor, point }, sizeof(struct term)));
}

/* δ = (z − z²)·Σ yⁱ − z³·(2ⁿ − 1) */
static struct scalar
delta(const struct bulletproof *p, struct scalar y, struct scalar z)
{
	struct scalar zz = scalar_mul(z, z), powers = SCALAR_ONE;

	for (unsigned j = 0; j < p->rounds; j++, y = scalar_mul(y, y))
		powers = scalar_add_product(powers, powers, y);
	return scalar_sub(scalar_mul(scalar_sub(z, zz), powers),
	    scalar_mul(scalar_mul(zz, z), scalar_of(((wide)1 << p->bits) - 1)));
}

static void
add_polynomial(struct batch *b, const struct bulletproof *p, const struct challenges *c)
{
	struct scalar weight = scalar_random(), by_x = scalar_mul(weight, c->x);

	add_term(b, scalar_mul(weight, scalar_mul(c->z, c->z)), p->V);
	add_term(b, by_x, p->T1);
	add_term(b, scalar_mul(by_x, c->x), p->T2);
	b->B = scalar_add_product(b->B, weight, scalar_sub(delta(p, c->u[p->rounds], c->z), p->t));
	b->C = scalar_sub(b->C, scalar_mul(weight, p->t_blinding));
}

/* out[i] = first · the product of steps[k] over the bits k that are set in i. */
static void
expand(struct scalar *out, unsigned rounds, struct scalar first, const struct scalar *steps)
{
	out[0] = first;
	for (unsigned k = 0; k < rounds; k++)
		for (unsigned i = 0; i < 1U << k; i++)
			out[(1U << k) + i] = scalar_mul(out[i], steps[k]);
}

/*
 * With s[i] the product of each round's u or 1/u, by the bits of i from the top, G[i] gets
 * −z − a·s[i], and H[i] gets z + z²·(2/y)ⁱ − b/(s[i]·yⁱ).
 */
static void
add_generators(
    struct batch *b, const struct bulletproof *p, const struct challenges *c, struct scalar weight)
{
	struct scalar g[BITS_MAX], h[BITS_MAX], g_steps[ROUNDS_MOST], h_steps[ROUNDS_MOST];
	struct scalar g_first = scalar_negate(scalar_mul(weight, p->a)),
	              h_first = scalar_negate(scalar_mul(weight, p->b)),
	              y_step = c->inverse[p->rounds];

	for (unsigned k = 0; k < p->rounds; k++, y_step = scalar_mul(y_step, y_step)) {
		struct scalar u = c->u[p->rounds - 1 - k], v = c->inverse[p->rounds - 1 - k];

		g_first = scalar_mul(g_first, v);
		h_first = scalar_mul(h_first, u);
		g_steps[k] = scalar_mul(u, u);
		h_steps[k] = scalar_mul(scalar_mul(v, v), y_step);
	}
	expand(g, p->rounds, g_first, g_steps);
	expand(h, p->rounds, h_first, h_steps);

	struct scalar z = scalar_mul(weight, c->z), minus_z = scalar_negate(z),
	              place = scalar_mul(z, c->z),
	              next = scalar_add(c->inverse[p->rounds], c->inverse[p->rounds]);
	for (unsigned i = 0; i < p->bits; i++, place = scalar_mul(place, next)) {
		b->G[i] = scalar_add(b->G[i], scalar_add(g[i], minus_z));
		b->H[i] = scalar_add(b->H[i], scalar_add(scalar_add(h[i], z), place));
	}
}

static void
add_inner_product(struct batch *b, const struct bulletproof *p, const struct challenges *c)
{
	struct scalar weight = scalar_random();

	add_term(b, weight, p->A);
	add_term(b, scalar_mul(weight, c->x), p->S);
	b->B = scalar_add_product(
	    b->B, scalar_mul(weight, c->w), scalar_sub(p->t, scalar_mul(p->a, p->b)));
	b->C = scalar_sub(b->C, scalar_mul(weight, p->e_blinding));
	for (unsigned j = 0; j < p->rounds; j++) {
		add_term(b, scalar_mul(weight, scalar_mul(c->u[j], c->u[j])), p->L[j]);
		add_term(b, scalar_mul(weight, scalar_mul(c->inverse[j], c->inverse[j])), p->R[j]);
	}
	add_generators(b, p, c, weight);
}

void
batch_add(struct batch *b, const struct bulletproof *p, struct transcript *t)
{
	struct challenges c;

	c.u[p->rounds] = challenge_y_z(t, p, &c.z);
	c.x = challenge_x(t, p);
	c.w = challenge_w(t, p);
	for (unsigned j = 0; j < p->rounds; j++)
		c.u[j] = challenge_u(t, p, j);
	scalars_invert(c.inverse, c.u, p->rounds + 1);
	add_polynomial(b, p, &c);
	add_inner_product(b, p, &c);
}

bool
batch_holds(struct batch *b)
{
	static const struct scalar zero;
	const struct generators *g = generators();

	add_term(b, b->B, g->B);
	add_term(b, b->C, g->C);
	for (size_t i = 0; i < BITS_MAX; i++) {
		if (memcmp(&b->G[i], &zero, sizeof(zero)) != 0)
			add_term(b, b->G[i], g->G[i]);
		if (memcmp(&b->H[i], &zero, sizeof(zero)) != 0)
			add_term(b, b->H[i], g->H[i]);
	}

	bool holds =
	    terms_cancel((const struct term *)b->terms.p, b->terms.n / sizeof(struct term));
	buf_free(&b->terms);
	*b = (struct batch){ 0 };
	return holds;
}
