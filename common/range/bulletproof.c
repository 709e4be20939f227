/* What the prover and the verifier must agree on: a proof's bytes, and its transcript. */
#include "common/range/bulletproof.h"

#include <sodium.h>

#include "common/base/error.h"

enum {
	FIXED_ELEMENTS = 9
};

void
bulletproof_start(struct bulletproof *p, unsigned bits, struct point V)
{
	*p = (struct bulletproof){ bits, (unsigned)__builtin_ctz(bits), .V = V };
}

size_t
bulletproof_size(unsigned bits)
{
	return ELEMENT_SIZE * (FIXED_ELEMENTS + 2 * (size_t)__builtin_ctz(bits));
}

static struct str
element(const unsigned char *b)
{
	return bytes(b, ELEMENT_SIZE);
}

void
bulletproof_write(struct buf *out, const struct bulletproof *p)
{
	const unsigned char *first[] = { p->A.b, p->S.b, p->T1.b, p->T2.b, p->t.b, p->t_blinding.b,
		p->e_blinding.b };

	for (size_t i = 0; i < LEN(first); i++)
		buf_put(out, element(first[i]));
	for (unsigned j = 0; j < p->rounds; j++) {
		buf_put(out, element(p->L[j].b));
		buf_put(out, element(p->R[j].b));
	}
	buf_put(out, element(p->a.b));
	buf_put(out, element(p->b.b));
}

static void
take(struct str *text, unsigned char *b)
{
	memcpy(b, text->p, ELEMENT_SIZE);
	*text = str_from(*text, ELEMENT_SIZE);
}

/* Whether it is canonical shows when it is decoded, in the sum. */
static bool
take_point(struct str *text, struct point *p)
{
	take(text, p->b);
	return !sodium_is_zero(p->b, sizeof(p->b)) ||
	    fail(STATUS_FORGED, "the proof holds the identity point");
}

static bool
take_scalar(struct str *text, struct scalar *s)
{
	take(text, s->b);
	return scalar_is_canonical(*s) ||
	    fail(STATUS_FORGED, "the proof holds a scalar that is not canonical");
}

bool
bulletproof_read(struct str *text, struct bulletproof *p)
{
	if (text->n < bulletproof_size(p->bits))
		return fail(STATUS_FORGED, "the proof is too short");

	bool ok = take_point(text, &p->A) && take_point(text, &p->S) && take_point(text, &p->T1) &&
	    take_point(text, &p->T2) && take_scalar(text, &p->t) &&
	    take_scalar(text, &p->t_blinding) && take_scalar(text, &p->e_blinding);
	for (unsigned j = 0; ok && j < p->rounds; j++)
		ok = take_point(text, &p->L[j]) && take_point(text, &p->R[j]);
	return ok && take_scalar(text, &p->a) && take_scalar(text, &p->b);
}

struct scalar
challenge_y_z(struct transcript *t, const struct bulletproof *p, struct scalar *z)
{
	transcript_add(t, "dom-sep", str("rangeproof v1"));
	transcript_add_number(t, "n", p->bits);
	transcript_add_number(t, "m", 1);
	transcript_add(t, "V", element(p->V.b));
	transcript_add(t, "A", element(p->A.b));
	transcript_add(t, "S", element(p->S.b));

	struct scalar y = transcript_challenge(t, "y");
	*z = transcript_challenge(t, "z");
	return y;
}

struct scalar
challenge_x(struct transcript *t, const struct bulletproof *p)
{
	transcript_add(t, "T_1", element(p->T1.b));
	transcript_add(t, "T_2", element(p->T2.b));
	return transcript_challenge(t, "x");
}

struct scalar
challenge_w(struct transcript *t, const struct bulletproof *p)
{
	transcript_add(t, "t_x", element(p->t.b));
	transcript_add(t, "t_x_blinding", element(p->t_blinding.b));
	transcript_add(t, "e_blinding", element(p->e_blinding.b));

	struct scalar w = transcript_challenge(t, "w");
	transcript_add(t, "dom-sep", str("ipp v1"));
	transcript_add_number(t, "n", p->bits);
	return w;
}

struct scalar
challenge_u(struct transcript *t, const struct bulletproof *p, unsigned round)
{
	transcript_add(t, "L", element(p->L[round].b));
	transcript_add(t, "R", element(p->R[round].b));
	return transcript_challenge(t, "u");
}
