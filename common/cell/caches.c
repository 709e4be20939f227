#include "common/cell/caches.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/dir.h"
#include "common/base/signals.h"
#include "common/cell/meter.h"
#include "common/store/layer.h"

enum {
	RETRY_MS = 20
};

static bool
lock(int fd, const char *name)
{
	while (flock(fd, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK)
			return fail_errno("can't lock the cache %s", name);
		if (poll(&(struct pollfd){ signal_fd(), POLLIN, 0 }, 1, RETRY_MS) > 0)
			return fail(STATUS_FAILED, "cancelled: never started");
	}
	return true;
}

/* The lock is on the folder above the one that the cell gets, where the workload can't take it. */
static int
take(const struct store *store, struct arena *arena, const char *name)
{
	const char *path = arena_printf(arena, "caches/%s", name);
	AUTO_CLOSE int fd = -1;
	struct stat held, named;

	do { /* b-admit gc may take it away while we wait */
		close_fd(&fd);
		if ((fd = state_dir(&store->state, path)) < 0 || !lock(fd, name))
			return -1;
	} while (fstat(fd, &held) == 0 &&
	    (fstatat(store->state.fd, path, &named, 0) < 0 || !same_file(&held, &named)));
	if (fchmodat(fd, CACHE_FILES, 0755, 0) < 0) {
		AUTO_CLOSE int made = layer_new(fd, CACHE_FILES);

		if (made < 0)
			return -1;
	}
	return take_fd(&fd);
}

/* Names are in order, so two runs can't each hold what the other waits for. */
bool
caches_take(
    const struct store *store, const struct json *wanted, struct caches *c, struct json *run)
{
	struct json *list = json_new(run->arena, JSON_ARRAY);

	c->locks = arena_alloc(run->arena, json_count(wanted), sizeof(*c->locks));
	for (c->n = 0; c->n < json_count(wanted); c->n++) {
		const char *name = wanted->members[c->n].key.p;
		struct json *item = json_push(list, json_new(run->arena, JSON_OBJECT));
		struct usage held = { 0 };

		if ((c->locks[c->n] = take(store, run->arena, name)) < 0)
			return false;
		sample_disk(c->locks[c->n], CACHE_FILES, &held);
		json_set_text(item, "name", name);
		json_set(item, "path", json_item(wanted, c->n));
		json_set_int(item, "bytes", held.disk);
		c->bytes += held.disk;
	}
	if (list->n)
		json_set(run, "caches", list);
	return true;
}

void
caches_release(struct caches *c)
{
	while (c->n > 0)
		close_fd(&c->locks[--c->n]);
}
