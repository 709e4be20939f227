/* Values and bounds, which may be too large for JSON's numbers. */
#pragma once

#include "common/json/json.h"
#include "common/range/scalar.h"

#define NUMBER_LEAST ((wide)INT64_MIN)
#define NUMBER_MOST ((wide)UINT64_MAX)
#define A_NUMBER "a whole number from -2^63 to 2^64-1"

/* Decimal digits, perhaps after a minus. It branches on their count and on the result alone. */
bool number_parse(struct str, wide *);
/* A JSON integer of any size, or such a string. */
bool number_read(const struct json *, wide *);
const char *number_text(struct arena *, wide);
/* As an integer if JSON's readers can be trusted with it, and otherwise as a string. */
void json_set_number(struct json *object, const char *key, wide);

struct bounds {
	wide min, max;
};

/* Are they in order, and less than 2^64 apart? Fails with STATUS_INVALID. */
bool bounds_check(struct bounds);
/* Does a proof of the first prove the second? Fails with STATUS_UNSEALED. */
bool bounds_within(struct bounds proved, struct bounds wanted);
