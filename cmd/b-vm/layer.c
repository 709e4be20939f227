/*
 * Rebuilding a hostile guest's writable layer, as overlayfs would have left it here. The runner
 * then walks and hashes it as it does a cell's, so no digest is taken on the guest's word.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cmd/b-vm/vm.h"
#include "common/base/dir.h"
#include "common/base/path.h"
#include "common/base/text.h"
#include "common/store/budget.h"

#define NOT_KEPT "the command's changes were not kept"

enum {
	NANOSECONDS = 1000000000,
	REASON_SHOWN = 300,
	BLOCK = 4 * KiB,
	INODE = 256
};

struct receiver {
	struct link *link;
	int upper;
	int64_t room;
	struct spending spent;
	struct manifest folders; /* to be dated when they are full */
};

static bool
malformed(void)
{
	return fail(STATUS_ERROR, "an entry of the writable layer is malformed");
}

static bool
cant_store(const struct entry *e)
{
	return fail_errno("can't store %s", e->path);
}

/* Names, folders and the ends of blocks take room too, here as on the guest's disk. */
static bool
take_room(struct receiver *r, int64_t size)
{
	return (r->room -= size) >= 0 ||
	    fail(STATUS_FAILED, NOT_KEPT ": they are larger than the guest's disk");
}

static bool
read_entry(const struct frame *f, struct arena *arena, struct entry *e)
{
	struct layer_entry head;

	if (f->kind != FRAME_ENTRY || f->data.n <= sizeof(head))
		return malformed();
	memcpy(&head, f->data.p, sizeof(head));

	struct str path = str_from(f->data, sizeof(head));
	*e = (struct entry){ arena_str(arena, path), head.size, { head.seconds, head.nanoseconds },
		.type = head.type, .opaque = head.opaque };
	return (strlen(e->path) == path.n && *e->path != '/' &&
	           streq(e->path, path_clean(arena, e->path)) && head.nanoseconds < NANOSECONDS &&
	           e->size >= 0 && e->type && strchr("fxld-", e->type)) ||
	    malformed();
}

static bool
receive_content(struct receiver *r, const struct entry *e, int file)
{
	struct frame f;

	for (int64_t at = 0, n; at < e->size; at += n) {
		if (!link_receive(r->link, &f, SILENCE_MS))
			return false;
		n = f.kind == FRAME_HOLE      ? f.value
		    : f.kind == FRAME_CONTENT ? (int64_t)f.data.n
		                              : 0;
		if (n != min64(e->size - at, FRAME_MAX))
			return malformed();
		if (f.kind == FRAME_CONTENT && !take_room(r, (n + BLOCK - 1) / BLOCK * BLOCK))
			return false;
		if (f.kind == FRAME_CONTENT && !pwrite_all(file, f.data, at))
			return cant_store(e);
	}
	return ftruncate(file, e->size) == 0 || cant_store(e);
}

static bool
receive_link(struct receiver *r, const struct entry *e, int parent, const char *name)
{
	AUTO_BUF struct buf target = { 0 };
	struct frame f;

	if (!link_receive(r->link, &f, SILENCE_MS))
		return false;
	buf_put(&target, f.data);
	if (f.kind != FRAME_CONTENT || (int64_t)strlen(buf_cstr(&target)) != e->size)
		return malformed();
	return symlinkat(target.p, parent, name) == 0 || cant_store(e);
}

static bool
make_folder(struct receiver *r, const struct entry *e, int parent, const char *name)
{
	manifest_add(&r->folders, e);
	if (!streq(e->path, ".") && mkdirat(parent, name, 0755) < 0)
		return cant_store(e);

	AUTO_CLOSE int fd = e->opaque ? open_beneath(parent, name, O_RDONLY | O_DIRECTORY, 0) : -1;
	return !e->opaque || fsetxattr(fd, "user.overlay.opaque", "y", 1, 0) == 0 ||
	    fail_errno("can't mark %s as replaced; the state directory needs extended attributes",
	        e->path);
}

static bool
set_time(const struct entry *e, int parent, const char *name)
{
	return utimensat(parent, name, (struct timespec[]){ e->mtime, e->mtime },
	           AT_SYMLINK_NOFOLLOW) == 0 ||
	    cant_store(e);
}

static bool
receive_entry(struct receiver *r, const struct entry *e)
{
	const char *name;
	AUTO_CLOSE int parent = open_parent(r->upper, e->path, &name), file = -1;

	if (!budget_admit(&default_budget, &r->spent, e->path, e->size))
		return fail_wrap(STATUS_FAILED, NOT_KEPT);
	if (!take_room(r,
	        e->type == ENTRY_DIRECTORY ? BLOCK : INODE + (e->type == ENTRY_LINK ? e->size : 0)))
		return false;
	if (parent < 0)
		return cant_store(e);
	if (e->type == ENTRY_DIRECTORY)
		return make_folder(r, e, parent, name);
	if (e->type == ENTRY_DELETED)
		return mknodat(parent, name, S_IFCHR, 0) == 0 || cant_store(e);
	if (e->type == ENTRY_LINK)
		return receive_link(r, e, parent, name) && set_time(e, parent, name);
	file = open_beneath(
	    parent, name, O_WRONLY | O_CREAT | O_EXCL, e->type == ENTRY_EXECUTABLE ? 0755 : 0644);
	return (file >= 0 || cant_store(e)) && receive_content(r, e, file) &&
	    set_time(e, parent, name);
}

static bool
finish(const struct receiver *r, const struct frame *f)
{
	const char *name;

	if (f->value != STATUS_OK) {
		struct str reason = utf8_clip(f->data, REASON_SHOWN);

		/* Going over a budget is the command's own doing. */
		return fail(f->value == STATUS_REFUSED ? STATUS_FAILED : STATUS_ERROR,
		    NOT_KEPT ": the guest says: %.*s", (int)reason.n, reason.p);
	}
	for (size_t i = 0; i < r->folders.n; i++) {
		const struct entry *e = &r->folders.entries[i];
		AUTO_CLOSE int parent = open_parent(r->upper, e->path, &name);

		if (!(parent >= 0 ? set_time(e, parent, name) : cant_store(e)))
			return false;
	}
	return true;
}

bool
layer_receive(struct link *link, int upper, int64_t room)
{
	struct receiver r = { link, upper, .room = room };
	AUTO_ARENA struct arena arena = { 0 };
	struct entry e;
	struct frame f;
	bool ok;

	while ((ok = link_receive(link, &f, SILENCE_MS)) && f.kind != FRAME_DONE &&
	    (ok = read_entry(&f, &arena, &e) && receive_entry(&r, &e)))
		arena_reset(&arena);
	ok = ok && finish(&r, &f);
	manifest_free(&r.folders);
	return ok;
}
