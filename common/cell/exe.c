/* The executable: where it is, and its digest, read through the finished cell's own view. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include "common/base/clock.h"
#include "common/base/dir.h"
#include "common/base/path.h"
#include "common/cell/evidence.h"

/* Below this, hashing is quicker than remembering. */
enum {
	REMEMBER_FROM = 128 * KiB
};

/* A digest is remembered only within one boot, and not if the workload could have made the file. */
static bool
memo_name(
    const struct snapshots *memory, int fd, bool on_host, const struct stat *st, struct hex *name)
{
	AUTO_BUF struct buf facts = { 0 };
	struct statfs mount;

	if (st->st_size < REMEMBER_FROM || changed_just_now(st->st_ctim) ||
	    fstatfs(fd, &mount) < 0 || (!on_host && !(mount.f_flags & ST_RDONLY)))
		return false;
	/* An overlay's device number is new with each mount, so there a fine ctime must stand in.
	 */
	if (mount.f_type == OVERLAYFS_SUPER_MAGIC && st->st_ctim.tv_nsec == 0)
		return false;
	buf_printf(&facts, "%s %ju %ju %jd %jd.%ld %jd.%ld", memory->boot,
	    mount.f_type == OVERLAYFS_SUPER_MAGIC ? 0 : (uintmax_t)st->st_dev,
	    (uintmax_t)st->st_ino, (intmax_t)st->st_size, (intmax_t)st->st_ctim.tv_sec,
	    st->st_ctim.tv_nsec, (intmax_t)st->st_mtim.tv_sec, st->st_mtim.tv_nsec);
	*name = digest_hex(digest_of(buf_str(&facts)));
	return true;
}

bool
file_digest(const struct snapshots *memory, int fd, bool on_host, struct digest *digest)
{
	struct hex name, memo;
	struct stat st;

	if (fstat(fd, &st) < 0)
		return false;

	AUTO_CLOSE int memos = memo_name(memory, fd, on_host, &st, &name)
	    ? state_dir(&memory->store->state, "store/digests")
	    : -1;
	if (memos >= 0 && store_get_note(memos, name.s, memo.s, sizeof(memo.s)) &&
	    digest_parse(memo.s, digest))
		return true;

	int64_t size = st.st_size;
	if (!digest_copy(fd, -1, &size, digest))
		return false;
	if (memos >= 0)
		store_put_note(memory->store, memos, name.s, digest_hex(*digest).s);
	return true;
}

bool
exe_hash(const struct snapshots *memory, const struct cell *c, struct digest *digest)
{
	char path[64];
	struct stat st;

	if (*c->grant.exe != '/') {
		errno = ENOENT;
		return false;
	}
	snprintf(path, sizeof(path), "/proc/%d/root", (int)c->workload);
	AUTO_CLOSE int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int fd = root < 0
	    ? -1
	    : open_resolved(root, c->grant.exe, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0,
	          RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
	if (fd < 0 || fstat(fd, &st) < 0)
		return false;
	if (!S_ISREG(st.st_mode) || !(st.st_mode & 0111)) {
		errno = S_ISDIR(st.st_mode) ? EISDIR : EACCES;
		return false;
	}
	return file_digest(memory, fd, false, digest);
}

void
order_find_exe(int root, const char *path, struct json *order)
{
	struct arena *arena = order->arena;
	const char *name = json_to_name(arena, json_get(order, "exe"));
	const char *workspace = json_to_name(arena, json_get(order, "mount_point"));
	struct str rest = str(arena_printf(arena, "%s:", path)), dir;
	struct stat st;

	while (name && !strchr(name, '/') && str_cut(&rest, ':', &dir)) {
		const char *file = arena_printf(arena, "%.*s/%s", (int)dir.n, dir.p, name);

		if (*dir.p != '/' || path_within(file = path_clean(arena, file), workspace))
			continue;

		AUTO_CLOSE int fd = open_resolved(root, file, O_PATH, 0, RESOLVE_IN_ROOT);
		if (fd >= 0 && fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && (st.st_mode & 0111))
			json_set_text(order, "exe", name = file);
	}
}
