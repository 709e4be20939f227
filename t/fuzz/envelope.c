/* A line that b-verify is given: DSSE, its certificate, its proof and its range proof. */
#include "t/fuzz/lib/fuzz.h"

#include "t/fuzz/lib/verifier.h"

void
fuzz(struct arena *arena, struct str input)
{
	struct verifier v;

	verifier_start(&v);
	verify_line(&v, arena, (struct line){ .text = input }, NULL);
	verifier_end(&v);
}
