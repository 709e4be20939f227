/* A line that b-range verify is given: a claim and its proof, an opening, or a receipt. */
#include "cmd/b-range/range.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	struct ranger ranger = { .openings = -1, .trust = *test_trust() };
	struct record r = { .arena = arena, .line.text = input };

	verify_work(&ranger, &r);
	verify_together(&ranger, &r, 1);
	must_round_trip(arena, r.json);
}
