#include "common/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "common/base/dir.h"
#include "common/base/error.h"
#include "common/store/usage.h"

/* Of a blob that is read whole, such as the manifest of a very large tree. */
#define BLOB_READ_MAX ((size_t)(2 * GiB))

bool
store_open(struct store *s)
{
	if (!state_open(&s->state) || (s->blobs = state_dir(&s->state, "store/blobs")) < 0 ||
	    (s->tmp = state_dir(&s->state, "tmp")) < 0)
		return false;
	s->tally =
	    openat(s->state.fd, "store/tally", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	return true;
}

static bool
used_since_boot(const struct stat *st)
{
	time_t now = time(NULL);
	struct timespec up;

	clock_gettime(CLOCK_BOOTTIME, &up);
	return st->st_mtime > now - up.tv_sec && st->st_mtime <= now + 1;
}

/* Only of a blob that is known to be sound. A time in the future is a hold, and stays. */
static void
mark_used(int blob)
{
	struct stat st;

	if (fstat(blob, &st) == 0 && st.st_mtime <= time(NULL) + 1)
		futimens(blob, NULL);
}

/*
 * A crash can leave a blob short or full of zeros, so one from before this boot is read first.
 * Trimming looks at a blob's time and removes it under this same lock.
 */
bool
blob_has(const struct store *s, struct digest d, int64_t size)
{
	AUTO_CLOSE int fd = openat(s->blobs, digest_hex(d).s, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	struct digest found;
	struct stat st;

	if (fd < 0 || flock(fd, LOCK_SH) < 0 || fstat(fd, &st) < 0 || st.st_nlink == 0 ||
	    st.st_size != size)
		return false;
	if (!used_since_boot(&st) && !(digest_copy(fd, -1, &size, &found) && digest_eq(d, found)))
		return false;
	mark_used(fd);
	return true;
}

static bool
cant_write(const struct store *s)
{
	return fail_errno("can't write to the store in %s", s->state.path);
}

bool
blob_put(const struct store *s, struct str content, struct digest *d)
{
	*d = digest_of(content);
	if (blob_has(s, *d, (int64_t)content.n))
		return true;

	struct token temp = token_new();
	tally_add(s, (int64_t)content.n);
	AUTO_CLOSE int fd = openat(s->tmp, temp.s, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd >= 0 && write_all(fd, content) &&
	    renameat(s->tmp, temp.s, s->blobs, digest_hex(*d).s) == 0)
		return true;
	cant_write(s);
	unlinkat(s->tmp, temp.s, 0);
	return false;
}

bool
blob_adopt(const struct store *s, int dir, const char *path, struct digest d, int64_t size)
{
	const char *name;

	if (blob_has(s, d, size))
		return true;

	AUTO_CLOSE int parent = open_parent(dir, path, &name);
	tally_add(s, size);
	return (parent >= 0 && fchmodat(parent, name, 0600, 0) == 0 &&
	           utimensat(parent, name, NULL, AT_SYMLINK_NOFOLLOW) == 0 &&
	           renameat(parent, name, s->blobs, digest_hex(d).s) == 0) ||
	    cant_write(s);
}

int
blob_open(const struct store *s, struct digest d)
{
	int fd = openat(s->blobs, digest_hex(d).s, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 && errno == ENOENT)
		error_set(STATUS_ERROR,
		    "the store in %s does not hold %s; use the state directory of "
		    "the run, or run it again",
		    s->state.path, digest_hex(d).s);
	else if (fd < 0)
		error_set_errno("%s/store/blobs/%s", s->state.path, digest_hex(d).s);
	return fd;
}

static bool
check(const struct store *s, int blob, struct digest wanted, struct digest found)
{
	if (digest_eq(wanted, found)) {
		mark_used(blob);
		return true;
	}
	return fail(STATUS_FORGED,
	    "%s/store/blobs/%s does not match its digest; remove it and run again", s->state.path,
	    digest_hex(wanted).s);
}

bool
blob_read(const struct store *s, struct digest d, struct buf *out)
{
	AUTO_CLOSE int fd = blob_open(s, d);

	out->n = 0;
	return fd >= 0 &&
	    (read_rest(fd, BLOB_READ_MAX, out) || fail_errno("can't read the store")) &&
	    check(s, fd, d, digest_of(buf_str(out)));
}

bool
blob_copy(const struct store *s, struct digest d, int out)
{
	AUTO_CLOSE int fd = blob_open(s, d);
	int64_t size = INT64_MAX;
	struct digest found;

	if (fd < 0)
		return false;
	if (!digest_copy(fd, out, &size, &found))
		return fail_errno("can't copy from the store");
	return check(s, fd, d, found);
}

void
unsynced_add(struct unsynced *u, struct digest d)
{
	if (u->n++ < LEN(u->blobs))
		u->blobs[u->n - 1] = d;
}

bool
unsynced_sync(const struct store *s, const struct unsynced *u)
{
	if (u->n > LEN(u->blobs))
		return syncfs(s->blobs) == 0 || cant_write(s);
	for (size_t i = 0; i < u->n; i++) {
		AUTO_CLOSE int fd = blob_open(s, u->blobs[i]);

		if (fd < 0 || fdatasync(fd) < 0)
			return cant_write(s);
	}
	return u->n == 0 || fsync(s->blobs) == 0 || cant_write(s);
}

bool
blob_put_salted(const struct store *s, const unsigned char *secret, const char *purpose,
    struct str value, struct digest *d)
{
	AUTO_BUF struct buf message = { 0 }, blob = { 0 };
	struct digest plain = digest_of(value);
	unsigned char salt[SALT_SIZE];

	buf_printf(&message, "salt for %s\n", purpose);
	buf_put(&message, digest_bytes(&plain));
	crypto_auth_hmacsha256(salt, (const unsigned char *)message.p, message.n, secret);
	buf_put(&blob, bytes(salt, sizeof(salt)));
	buf_put(&blob, value);
	return blob_put_private(s, buf_str(&blob), d);
}

bool
blob_put_private(const struct store *s, struct str salted, struct digest *d)
{
	if (!blob_put(s, salted, d))
		return false;

	struct timespec until = { time(NULL) + VALUE_KEEP_SECONDS, 0 };
	return utimensat(s->blobs, digest_hex(*d).s, (struct timespec[]){ until, until }, 0) == 0 ||
	    cant_write(s);
}

/* A mapping keeps the file open, and so locked, without using up a descriptor. */
bool
blob_hold(const struct store *s, struct digest d)
{
	AUTO_CLOSE int fd = blob_open(s, d);

	return fd >= 0 &&
	    ((flock(fd, LOCK_SH) == 0 &&
	         mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0) != MAP_FAILED) ||
	        fail_errno("can't lock a value in %s", s->state.path));
}

bool
blob_read_salted(const struct store *s, const char *hex, struct arena *arena, struct str *value)
{
	AUTO_BUF struct buf blob = { 0 };
	struct digest d;

	if (!digest_parse(hex, &d))
		return fail(STATUS_INVALID, "a private value has no digest");
	if (!blob_read(s, d, &blob))
		return false;
	if (blob.n < SALT_SIZE)
		return fail(STATUS_INVALID, "%s is not a private value", hex);
	*value = bytes(arena_str(arena, str_from(buf_str(&blob), SALT_SIZE)), blob.n - SALT_SIZE);
	return true;
}

int
nameless_file(const struct store *store, int flags)
{
	struct temp_name name = temp_name_new();
	int fd = openat(store->tmp, name.s, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC | flags, 0600);

	unlinkat(store->tmp, name.s, 0);
	return fd;
}

bool
store_put_note(const struct store *s, int dir, const char *name, const char *text)
{
	struct token temp = token_new();

	return symlinkat(text, dir, name) == 0 ||
	    (errno == EEXIST && symlinkat(text, s->tmp, temp.s) == 0 &&
	        renameat(s->tmp, temp.s, dir, name) == 0) ||
	    cant_write(s);
}

bool
store_get_note(int dir, const char *name, char *text, size_t size)
{
	ssize_t n = readlinkat(dir, name, text, size);

	if (n < 0 || (size_t)n == size)
		return false;
	text[n] = '\0';
	return true;
}
