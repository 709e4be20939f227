/* A receipt of the bulla tool. Its body is read even if its digests don't hold. */
#include "cmd/b-verify/bulla.h"
#include "t/fuzz/lib/fuzz.h"

#include "t/fuzz/lib/verifier.h"

void
fuzz(struct arena *arena, struct str input)
{
	const struct json *receipt = json_parse(arena, input);
	struct record r = { .arena = arena };
	struct verifier v;
	struct bulla b;

	if (!is_bulla(receipt))
		return;
	verifier_start(&v);
	verify_line(&v, arena, (struct line){ .text = input }, NULL);
	verifier_end(&v);
	if (!bulla_read(arena, receipt, &b))
		return;
	bulla_events_hold(b.body);
	bulla_digests_hold(arena, b.body);
	bulla_seal_held(b.body);
	bulla_record(&r, b.body);
	if (json_at(r.json, "run.isolation") && seal_flaw(arena, r.json))
		bulla_seal_flaw(arena, r.json);
}
