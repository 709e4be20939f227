/* A state directory that lasts for one input. */
#include "common/store/store.h"

#include <stdlib.h>

#include "t/fuzz/lib/fuzz.h"

void
scratch_store_open(struct store *s)
{
	scratch();
	MUST(setenv("BULKHEAD_HOME", scratch_path(), 1) == 0 && store_open(s));
}

void
scratch_store_close(struct store *s)
{
	int *fds[] = { &s->state.fd, &s->blobs, &s->tmp, &s->tally };

	for (size_t i = 0; i < LEN(fds); i++)
		close_fd(fds[i]);
}
