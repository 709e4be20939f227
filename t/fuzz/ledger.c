/* A writer's repair of a ledger whose entries and checkpoints were edited. It then takes an entry.
 */
#include "common/ledger/ledger.h"

#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	struct state state = { .fd = scratch() };
	struct ledger l;

	scratch_put(state.fd, "ledger/origin", str("example.org/log\n"));
	scratch_put(state.fd, "ledger/witnessed/0", take_field(arena, &input));
	scratch_put(state.fd, "ledger/checkpoint", take_field(arena, &input));
	scratch_put(state.fd, "ledger/entries.jsonl", input);
	MUST(ledger_open(&l, &state));
	if (ledger_lock(&l)) {
		int64_t before = l.index.size;

		ledger_unlock(&l);
		MUST(ledger_notice(&l, "thaw", json_new(arena, JSON_OBJECT)));
		MUST(l.index.size == before + 1);
	}

	int *fds[] = { &l.dir, &l.entries, &l.index.hashes, &l.index.attempts, &l.index.marks.fd };
	for (size_t i = 0; i < LEN(fds); i++)
		close_fd(fds[i]);
	buf_free(&l.index.pending);
	buf_free(&l.origin);
	buf_free(&l.path);
}
