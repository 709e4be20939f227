/*
 * Many multiples at once, by Pippenger's buckets, with libdecaf's addition and doubling. libsodium
 * encodes and decodes at every step, and so takes several times as long. Nothing here is secret.
 */
#include <decaf/point_255.h>
#include <stdlib.h>

#include "common/base/error.h"
#include "common/range/bulletproof.h"

enum {
	SCALAR_BITS = 253,
	WINDOW_MOST = 10
};

/* A sum that knows when it is still empty, which saves an addition. */
struct pile {
	decaf_255_point_t sum;
	bool used;
};

static void
pile_on(struct pile *pile, const decaf_255_point_t point)
{
	if (pile->used)
		decaf_255_point_add(pile->sum, pile->sum, point);
	else
		decaf_255_point_copy(pile->sum, point);
	pile->used = true;
}

static unsigned
digit_of(const struct scalar *s, unsigned from, unsigned width)
{
	unsigned window = 0;

	for (unsigned i = 0; i < 3 && from / 8 + i < ELEMENT_SIZE; i++)
		window |= (unsigned)s->b[from / 8 + i] << 8 * i;
	return window >> from % 8 & ((1U << width) - 1);
}

/* Each window costs an addition for each term, and one or two for each bucket. */
static unsigned
best_width(size_t count)
{
	unsigned width = 2;

	while (width < WINDOW_MOST && count > (size_t)(width - 1) << width)
		width++;
	return width;
}

static void
add_window(struct pile *total, const struct term *terms, const struct pile *points, size_t count,
    struct pile *buckets, unsigned from, unsigned width)
{
	struct pile above = { .used = false };

	for (size_t i = 0; i < count; i++) {
		unsigned digit = digit_of(&terms[i].factor, from, width);

		if (digit)
			pile_on(&buckets[digit], points[i].sum);
	}
	for (unsigned digit = (1U << width) - 1; digit > 0; buckets[digit--].used = false) {
		if (buckets[digit].used)
			pile_on(&above, buckets[digit].sum);
		if (above.used)
			pile_on(total, above.sum);
	}
}

static bool
cancel(const struct term *terms, size_t count, struct pile *points, unsigned width)
{
	struct pile total = { .used = true }, *buckets = points + count;

	for (size_t i = 0; i < count; i++)
		if (decaf_255_point_decode(points[i].sum, terms[i].point.b, DECAF_TRUE) !=
		    DECAF_SUCCESS)
			return fail(STATUS_FORGED, "the proof holds a point that is not canonical");
	decaf_255_point_copy(total.sum, decaf_255_point_identity);
	for (unsigned window = (SCALAR_BITS + width - 1) / width; window-- > 0;) {
		for (unsigned i = 0; i < width; i++)
			decaf_255_point_double(total.sum, total.sum);
		add_window(&total, terms, points, count, buckets, window * width, width);
	}
	return decaf_255_point_eq(total.sum, decaf_255_point_identity) ||
	    fail(STATUS_FORGED, "the range proof does not hold");
}

bool
terms_cancel(const struct term *terms, size_t count)
{
	unsigned width = best_width(count);
	size_t size = (count + (1U << width)) * sizeof(struct pile);
	struct pile *piles = aligned_alloc(_Alignof(struct pile), size);
	bool ok = piles ? cancel(terms, count, memset(piles, 0, size), width)
	                : fail(STATUS_ERROR, "out of memory");

	free(piles);
	return ok;
}
