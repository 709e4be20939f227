#include "common/runner/capture.h"

#include <errno.h>
#include <fcntl.h>

#include "common/base/error.h"

void
capture_start(struct capture *c, const char *name, int dir, int64_t cap)
{
	*c = (struct capture){ .name = name, .dir = dir, .cap = cap, .file = -1 };
	hash_start(&c->all);
	c->stored = c->all;
}

static void
keep(struct capture *c, struct str data)
{
	hash_add(&c->all, data);
	c->stored = c->all;
	if (!c->trouble && !write_all(c->file, data))
		c->trouble = errno;
}

void
capture_add(struct capture *c, struct str data)
{
	size_t room = c->bytes < c->cap ? (size_t)min64(c->cap - c->bytes, (int64_t)data.n) : 0;
	char salt[SALT_SIZE];

	if (c->bytes == 0 && data.n) {
		if ((c->file = openat(
		         c->dir, c->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) < 0)
			c->trouble = errno;
		random_fill(salt, sizeof(salt));
		keep(c, bytes(c->salt ? c->salt : salt, c->salted ? sizeof(salt) : 0));
	}
	if (room)
		keep(c, bytes(data.p, room));
	hash_add(&c->all, str_from(data, room));
	c->bytes += (int64_t)data.n;
}

bool
capture_finish(
    struct capture *c, const struct store *store, struct unsynced *unsynced, struct json *run)
{
	struct json *section = json_set_new(run, c->name, JSON_OBJECT);
	struct digest stored = hash_end(&c->stored);
	int64_t kept = min64(c->bytes, c->cap);

	close_fd(&c->file);
	json_set_digest(section, "sha256", hash_end(&c->all));
	json_set_int(section, "bytes", c->bytes);
	if (c->bytes == 0)
		return true;
	if (c->salted)
		json_set_bool(section, "salted", true);
	if ((errno = c->trouble))
		return fail_errno("can't store %s in %s", c->name, store->state.path);
	if (kept < c->bytes) {
		struct json *cut = json_set_new(section, "cut", JSON_OBJECT);

		json_set_digest(cut, "sha256", stored);
		json_set_int(cut, "bytes", kept);
	}
	unsynced_add(unsynced, stored);
	return blob_adopt(store, c->dir, c->name, stored, kept + (c->salted ? SALT_SIZE : 0));
}
