/* All by libsodium, whose time depends on no operand. */
#include <sodium.h>

#include "common/range/bulletproof.h"

/* The vectors are l(X) = l + l1·X and r(X) = r + r1·X until x is known, and then l and r alone. */
struct witness {
	struct scalar l[BITS_MAX], l1[BITS_MAX], r[BITS_MAX], r1[BITS_MAX];
	struct scalar alpha, rho, tau1, tau2;
};

/* Generators as they are folded. The real g[i] is g_scale·g[i], and h[i] is h_scale·y^-i·h[i]. */
struct basis {
	struct point g[BITS_MAX], h[BITS_MAX];
	struct scalar g_scale, h_scale, y_inverse[BITS_MAX];
};

static struct scalar
inner_product(const struct scalar *a, const struct scalar *b, size_t n)
{
	struct scalar sum = { { 0 } };

	for (size_t i = 0; i < n; i++)
		sum = scalar_add_product(sum, a[i], b[i]);
	return sum;
}

static struct point
add_multiple(struct point sum, struct scalar s, struct point p)
{
	return point_add(sum, point_mul(s, p));
}

/* The mask passes through memory that the compiler must not reason about, or it might branch. */
static struct point
choose(uint64_t bit, struct point if_set, struct point if_clear)
{
	volatile unsigned char hidden = (unsigned char)-bit;
	unsigned char mask = hidden;

	for (size_t i = 0; i < ELEMENT_SIZE; i++)
		if_clear.b[i] ^= mask & (if_set.b[i] ^ if_clear.b[i]);
	return if_clear;
}

static void
commit_to_bits(struct bulletproof *p, struct witness *w, uint64_t value)
{
	const struct generators *g = generators();

	p->A = point_mul(w->alpha = scalar_random(), g->C);
	p->S = point_mul(w->rho = scalar_random(), g->C);
	for (unsigned i = 0; i < p->bits; i++) {
		uint64_t bit = value >> i & 1;

		w->l[i] = scalar_of(bit);
		w->r[i] = scalar_sub(w->l[i], SCALAR_ONE);
		p->A = point_add(
		    p->A, choose(bit, g->G[i], point_sub((struct point){ { 0 } }, g->H[i])));
		p->S = add_multiple(p->S, w->l1[i] = scalar_random(), g->G[i]);
		p->S = add_multiple(p->S, w->r1[i] = scalar_random(), g->H[i]);
	}
}

static void
commit_to_polynomial(struct bulletproof *p, struct witness *w, struct scalar y, struct scalar z)
{
	struct scalar y_power = SCALAR_ONE, weight = scalar_mul(z, z);

	for (unsigned i = 0; i < p->bits; i++) {
		w->l[i] = scalar_sub(w->l[i], z);
		w->r[i] = scalar_add_product(weight, y_power, scalar_add(w->r[i], z));
		w->r1[i] = scalar_mul(y_power, w->r1[i]);
		y_power = scalar_mul(y_power, y);
		weight = scalar_add(weight, weight);
	}
	p->T1 = commit_to(
	    scalar_add(inner_product(w->l, w->r1, p->bits), inner_product(w->l1, w->r, p->bits)),
	    w->tau1 = scalar_random());
	p->T2 = commit_to(inner_product(w->l1, w->r1, p->bits), w->tau2 = scalar_random());
}

static void
evaluate(struct bulletproof *p, struct witness *w, struct scalar x, struct scalar z,
    struct scalar blinding)
{
	for (unsigned i = 0; i < p->bits; i++) {
		w->l[i] = scalar_add_product(w->l[i], x, w->l1[i]);
		w->r[i] = scalar_add_product(w->r[i], x, w->r1[i]);
	}
	p->t = inner_product(w->l, w->r, p->bits);
	p->t_blinding = scalar_add_product(
	    scalar_mul(scalar_mul(z, z), blinding), x, scalar_add_product(w->tau1, x, w->tau2));
	p->e_blinding = scalar_add_product(w->alpha, x, w->rho);
}

/* One half of l, from `from`, against the other half of r, which is from `to`. */
static struct point
cross(const struct witness *w, const struct basis *b, size_t from, size_t to, size_t half,
    struct point Q)
{
	struct point sum = point_mul(inner_product(w->l + from, w->r + to, half), Q);

	for (size_t i = 0; i < half; i++) {
		struct scalar h_scale = scalar_mul(b->h_scale, b->y_inverse[from + i]);

		sum = add_multiple(sum, scalar_mul(w->l[from + i], b->g_scale), b->g[to + i]);
		sum = add_multiple(sum, scalar_mul(w->r[to + i], h_scale), b->h[from + i]);
	}
	return sum;
}

/* What both halves share goes into the scales, which saves every second multiplication. */
static void
fold(struct witness *w, struct basis *b, size_t half, struct scalar u)
{
	struct scalar v;

	scalars_invert(&v, &u, 1);

	struct scalar g_high = scalar_mul(u, u),
	              h_high = scalar_mul(scalar_mul(v, v), b->y_inverse[half]);
	for (size_t i = 0; i < half; i++) {
		w->l[i] = scalar_add_product(scalar_mul(u, w->l[i]), v, w->l[half + i]);
		w->r[i] = scalar_add_product(scalar_mul(v, w->r[i]), u, w->r[half + i]);
		b->g[i] = add_multiple(b->g[i], g_high, b->g[half + i]);
		b->h[i] = add_multiple(b->h[i], h_high, b->h[half + i]);
	}
	b->g_scale = scalar_mul(b->g_scale, v);
	b->h_scale = scalar_mul(b->h_scale, u);
}

static void
argue_inner_product(struct bulletproof *p, struct transcript *t, struct witness *w, struct scalar y)
{
	const struct generators *g = generators();
	struct basis b = {
		.g_scale = SCALAR_ONE, .h_scale = SCALAR_ONE, .y_inverse = { SCALAR_ONE }
	};
	struct point Q = point_mul(challenge_w(t, p), g->B);

	memcpy(b.g, g->G, sizeof(b.g));
	memcpy(b.h, g->H, sizeof(b.h));
	scalars_invert(&b.y_inverse[1], &y, 1);
	for (unsigned i = 2; i < p->bits; i++)
		b.y_inverse[i] = scalar_mul(b.y_inverse[i - 1], b.y_inverse[1]);
	for (unsigned j = 0, half = p->bits / 2; j < p->rounds; j++, half /= 2) {
		p->L[j] = cross(w, &b, 0, half, half, Q);
		p->R[j] = cross(w, &b, half, 0, half, Q);
		fold(w, &b, half, challenge_u(t, p, j));
	}
	p->a = w->l[0];
	p->b = w->r[0];
}

void
bulletproof_make(
    struct bulletproof *p, struct transcript *t, uint64_t value, struct scalar blinding)
{
	struct witness w = { 0 };
	struct scalar y, z;

	commit_to_bits(p, &w, value);
	y = challenge_y_z(t, p, &z);
	commit_to_polynomial(p, &w, y, z);
	evaluate(p, &w, challenge_x(t, p), z, blinding);
	argue_inner_product(p, t, &w, y);
	sodium_memzero(&w, sizeof(w));
}
