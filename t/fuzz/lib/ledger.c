/* A ledger that lasts for one input. */
#include "common/ledger/ledger.h"

#include "t/fuzz/lib/fuzz.h"

void
scratch_ledger_open(struct ledger *l, int dir)
{
	scratch_put(dir, "ledger/origin", str("example.org/log\n"));
	MUST(ledger_open(l, &(struct state){ .fd = dir }));
}

void
scratch_ledger_close(struct ledger *l)
{
	int *fds[] = { &l->dir, &l->entries, &l->index.hashes, &l->index.attempts,
		&l->index.marks.fd };

	for (size_t i = 0; i < LEN(fds); i++)
		close_fd(fds[i]);
	buf_free(&l->index.pending);
	buf_free(&l->origin);
	buf_free(&l->path);
}
