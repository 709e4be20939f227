#include "common/range/number.h"

#include "common/base/error.h"

enum {
	DIGITS_MOST = 37 /* so that a value can be padded with zeros */
};

bool
number_parse(struct str text, wide *n)
{
	wide sum = 0, negative = text.n > 1 ? *text.p == '-' : 0;
	unsigned bad = 0;

	if (text.n == 0 || text.n > DIGITS_MOST)
		return false;
	for (size_t i = 0; i < text.n; i++) {
		unsigned digit = (unsigned)(unsigned char)text.p[i] - '0';
		unsigned keep = (unsigned)(negative & (i == 0)) - 1;

		bad |= (digit > 9) & keep;
		sum = sum * 10 + (digit & keep & 15);
	}
	*n = (sum ^ -negative) + negative;
	return !(bad | (unsigned)(((*n - NUMBER_LEAST) | (NUMBER_MOST - *n)) >> 127));
}

bool
number_read(const struct json *value, wide *n)
{
	if (!json_is(value, JSON_INT))
		return (json_is(value, JSON_STRING) || json_is(value, JSON_NUMBER)) &&
		    number_parse(value->string, n);
	*n = value->integer;
	return true;
}

const char *
number_text(struct arena *arena, wide n)
{
	return arena_printf(
	    arena, "%s%llu", n < 0 ? "-" : "", (unsigned long long)(n < 0 ? -n : n));
}

void
json_set_number(struct json *object, const char *key, wide n)
{
	if (n >= -JSON_INT_MAX && n <= JSON_INT_MAX)
		json_set_int(object, key, (int64_t)n);
	else
		json_set_text(object, key, number_text(object->arena, n));
}

bool
bounds_check(struct bounds b)
{
	if (b.min > b.max)
		return fail(STATUS_INVALID, "min is above max");
	return b.max - b.min <= NUMBER_MOST ||
	    fail(STATUS_INVALID, "min and max are 2^64 or more apart; bring one nearer");
}

bool
bounds_within(struct bounds proved, struct bounds wanted)
{
	AUTO_ARENA struct arena a = { 0 };

	if (proved.max > wanted.max)
		return fail(STATUS_UNSEALED,
		    "at most %s is required, but the proof allows up to %s",
		    number_text(&a, wanted.max), number_text(&a, proved.max));
	return proved.min >= wanted.min ||
	    fail(STATUS_UNSEALED, "at least %s is required, but the proof allows down to %s",
	        number_text(&a, wanted.min), number_text(&a, proved.min));
}
