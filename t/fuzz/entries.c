/* A ledger's entries or a bundle's leaves, and the attempts that they tell of. */
#include "common/ledger/entries.h"
#include "common/ledger/history.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	struct history h = { 0 };
	int fd = input_fd(input);

	entry_read(arena, fd, 0, (int64_t)input.n);
	if (history_read(&h, fd, 0, (int64_t)input.n)) {
		for (const struct task *t = h.tasks; t != h.tasks + h.task_count; t++) {
			MUST(history_task(&h, t->digest) == t);
			for (size_t i = 0; i < t->n; i++)
				must_round_trip(arena, attempt_to_json(arena, &h, &t->attempts[i]));
		}
	}
	history_free(&h);
}
