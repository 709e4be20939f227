/* The cell's writable layer. The host mounts no disk of ours, so it is sent entry by entry. */
#include <fcntl.h>
#include <unistd.h>

#include "cmd/b-guest/guest.h"
#include "common/base/dir.h"
#include "common/store/walk.h"

static bool
copy_entry(void *inputs, struct entry *e, int layer)
{
	char target[PATH_MAX];
	struct stat st;

	if (e->type == ENTRY_LINK)
		return (entry_read_link(*(int *)inputs, e->path, target) ||
		           fail_errno("%s", e->path)) &&
		    layer_put_link(layer, e, target);

	AUTO_CLOSE int in = entry_open(*(int *)inputs, e->path, &st);
	return (in >= 0 || fail_errno("%s", e->path)) && layer_put_file(layer, e, in);
}

bool
layer_prepare(int upper, int inputs, bool is_copy)
{
	AUTO_MANIFEST struct manifest tree = { 0 };

	if (!is_copy)
		return layer_date_as(upper, inputs);
	if (!tree_walk(inputs, &(struct walk){ .budget = default_budget }, &tree))
		return false;
	manifest_sort(&tree);
	return layer_write(upper, &tree, NULL, copy_entry, &inputs);
}

static bool
send_file(struct link *link, int upper, const struct entry *e)
{
	static const char zeros[FRAME_MAX];
	static char block[FRAME_MAX];
	struct stat st;
	AUTO_CLOSE int fd = entry_open(upper, e->path, &st);

	for (int64_t left = e->size; left > 0; left -= FRAME_MAX) {
		size_t n = (size_t)min64(left, FRAME_MAX);

		if (fd < 0 || !read_exact(fd, block, n))
			return fail_errno("can't read %s", e->path);
		if (memcmp(block, zeros, n) == 0)
			link_send(link, FRAME_HOLE, (uint32_t)n, str(""));
		else
			link_send(link, FRAME_CONTENT, 0, bytes(block, n));
		if (link_backlog(link) >= FRAME_MAX && !link_flush(link, -1))
			return false;
	}
	return true;
}

/* Overlayfs marks every new directory as opaque, but few have anything to hide. */
static bool
hides_inputs(const struct entry *e, int inputs)
{
	AUTO_CLOSE int fd = e->opaque ? open_beneath(inputs, e->path, O_PATH | O_DIRECTORY, 0) : -1;

	return fd >= 0;
}

static bool
send_entry(struct link *link, int upper, int inputs, const struct entry *e)
{
	struct layer_entry head = { entry_has_content(e) ? e->size : 0, e->mtime.tv_sec,
		(uint32_t)e->mtime.tv_nsec, e->type, (char)hides_inputs(e, inputs), { 0 } };
	AUTO_BUF struct buf data = { 0 };
	char target[PATH_MAX];

	if (e->type == ENTRY_OMITTED ||
	    (e->type == ENTRY_LINK && !entry_read_link(upper, e->path, target)))
		return fail(STATUS_ERROR, "can't read %s", e->path);
	buf_put(&data, bytes(&head, sizeof(head)));
	buf_puts(&data, e->path);
	link_send(link, FRAME_ENTRY, 0, buf_str(&data));
	if (e->type == ENTRY_LINK)
		link_send(link, FRAME_CONTENT, 0, str(target));
	return (!entry_is_file(e) || send_file(link, upper, e)) &&
	    (link_backlog(link) < FRAME_MAX || link_flush(link, -1));
}

bool
layer_send(struct link *link, int upper, int inputs)
{
	AUTO_MANIFEST struct manifest layer = { 0 };

	if (!tree_walk(upper, &(struct walk){ .budget = default_budget, .is_layer = true }, &layer))
		return false;
	manifest_sort(&layer);

	bool ok = send_entry(link, upper, inputs,
	    &(struct entry){ .path = ".", .type = ENTRY_DIRECTORY, .mtime = layer.mtime });
	for (size_t i = 0; ok && i < layer.n; i++)
		ok = send_entry(link, upper, inputs, &layer.entries[i]);
	return ok;
}
