/* A writer's repair of a ledger whose entries and checkpoints were edited. It then takes an entry.
 */
#include "common/ledger/ledger.h"

#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	int dir = scratch();
	struct ledger l;

	scratch_put(dir, "ledger/witnessed/0", take_field(arena, &input));
	scratch_put(dir, "ledger/checkpoint", take_field(arena, &input));
	scratch_put(dir, "ledger/entries.jsonl", input);
	scratch_ledger_open(&l, dir);
	if (ledger_lock(&l)) {
		int64_t before = l.index.size;

		ledger_unlock(&l);
		MUST(ledger_notice(&l, "thaw", json_new(arena, JSON_OBJECT)));
		MUST(l.index.size == before + 1);
	}
	scratch_ledger_close(&l);
}
