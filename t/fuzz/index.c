/*
 * A ledger's index, damaged as a bad disk would: no file's times show it. Each step of the input
 * logs an attempt, or writes eight bytes into the hashes, the counts or the marks.
 */
#include <unistd.h>

#include "common/ledger/counts.h"
#include "common/ledger/ledger.h"
#include "t/fuzz/lib/fuzz.h"

enum {
	STEPS_MAX = 24
};

/* The tasks share their first two bytes, and so one root of the counts. */
static bool
attempt(struct arena *arena, struct ledger *l, unsigned task, int64_t *number)
{
	struct addition add = { .leaf = json_new(arena, JSON_OBJECT) };

	json_set_text(add.leaf, "kind", "attempt");
	json_set_digest(add.leaf, "task", (struct digest){ .b = { 0, 0, (uint8_t)task } });

	bool added = ledger_add(l, &add, 1, NULL);
	*number = add.number;
	return added;
}

static void
damage(struct ledger *l, unsigned file, int64_t place, struct str patch)
{
	struct index *x = &l->index;
	int fd = file == 1 ? x->hashes : file == 2 ? x->attempts : x->marks.fd;

	MUST(pwrite_all(
	    fd, patch, fd == x->attempts && place ? counts_bytes(0) + 8 * (place - 1) : 8 * place));
	if (fd != x->marks.fd)
		MUST(index_announce(x, l->entries, PHASE_IDLE));
}

void
fuzz(struct arena *arena, struct str input)
{
	int64_t of_first = 1, number;
	struct ledger l;

	scratch_ledger_open(&l, scratch());
	MUST(attempt(arena, &l, 0, &number));
	for (int step = 0; step < STEPS_MAX && input.n; step++) {
		unsigned file = take_byte(&input) % 4, which = take_byte(&input);

		if (file) {
			damage(&l, file, which, take_bytes_from(arena, &input, 8));
		} else {
			int64_t before = lseek(l.entries, 0, SEEK_END);

			if (attempt(arena, &l, which, &number))
				MUST(number >= 1);
			of_first += which == 0 && lseek(l.entries, 0, SEEK_END) > before;
		}
	}
	/* The entries alone give the truth back. */
	MUST(marks_erase(&l.index.marks));
	MUST(attempt(arena, &l, 0, &number) && number == of_first + 1);
	scratch_ledger_close(&l);
}
