#include "common/base/parallel.h"

#include <pthread.h>
#include <stdatomic.h>

#include "common/base/buf.h"
#include "common/base/error.h"
#include "common/base/system.h"

enum {
	THREADS_MAX = 8
};

struct work {
	bool (*job)(void *, size_t);
	void *context;
	size_t count, step;
	atomic_size_t next;
	atomic_bool failed;
	enum status status; /* of the first failure */
	struct buf reason;
};

static void *
worker(void *arg)
{
	struct work *w = arg;

	for (size_t first; (first = atomic_fetch_add(&w->next, w->step)) < w->count;) {
		for (size_t i = first; i < first + w->step && i < w->count && !w->failed; i++) {
			if (!w->job(w->context, i) && !atomic_exchange(&w->failed, true)) {
				w->status = error_status();
				buf_puts(&w->reason, error_text());
			}
		}
	}
	return NULL;
}

bool
parallel_for(size_t count, size_t grain, bool (*job)(void *, size_t), void *context)
{
	/* Runs of neighbours keep threads out of each other's directories and cache lines. */
	struct work w = { .job = job, .context = context, .count = count, .step = 1 + count / 256 };
	pthread_t threads[THREADS_MAX];
	size_t started = 0, wanted = count / grain;

	if (wanted > 1)
		wanted =
		    (size_t)min64(min64((int64_t)wanted, (int64_t)usable_cores()), THREADS_MAX);
	while (started + 1 < wanted && pthread_create(&threads[started], NULL, worker, &w) == 0)
		started++;
	worker(&w);
	while (started > 0)
		pthread_join(threads[--started], NULL);
	if (w.failed)
		error_set(w.status, "%s", buf_cstr(&w.reason));
	buf_free(&w.reason);
	return !w.failed;
}
