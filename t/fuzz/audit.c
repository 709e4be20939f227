/* One entry of a ledger, as b-ledger verify checks it. */
#include "cmd/b-ledger/verify.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	static struct audit audit;
	struct checked c;

	audit.trust = *test_trust();
	entry_check(&audit, (struct entry_line){ .text = input }, arena, &c);
	MUST(c.problem || c.readable);
}
