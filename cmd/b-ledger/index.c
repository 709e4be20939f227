/*
 * "hashes" holds each whole subtree's hash, in the order in which appends complete them.
 *
 * "attempts" holds a header, a table of buckets, and a slot for each entry. A bucket names the
 * latest attempt whose task falls in it, and each slot names an earlier one.
 */
#include "cmd/b-ledger/index.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/receipt/receipt.h"

enum {
	BUCKETS = 1 << 16,
	BUCKETS_AT = 4096,
	SLOTS_AT = BUCKETS_AT + BUCKETS * sizeof(int64_t)
};

/* All must match for the index to be believed. It has no padding. */
struct header {
	char boot[BOOT_ID_SIZE];
	int64_t inode, bytes, changed_s, changed_ns; /* of the entries */
	int64_t hashes_bytes, attempts_bytes;
	int64_t size;
};

/* Buckets and slots name an entry by its index plus one, so that 0 is none. */
struct slot {
	struct digest task;
	int64_t number, earlier;
};

/* Where a subtree's hash is: after all that the leaves before its last one completed. */
static int64_t
hash_offset(unsigned level, uint64_t n)
{
	uint64_t last = ((n + 1) << level) - 1;

	return (int64_t)((2 * last - (uint64_t)__builtin_popcountll(last) + level) *
	    sizeof(struct digest));
}

static bool
get_hash(void *index, unsigned level, uint64_t n, struct digest *hash)
{
	return pread_exact(
	    ((struct index *)index)->hashes, hash, sizeof(*hash), hash_offset(level, n));
}

static bool
put_hash(void *index, unsigned level, uint64_t n, struct digest hash)
{
	return pwrite_all(
	    ((struct index *)index)->hashes, digest_bytes(&hash), hash_offset(level, n));
}

bool
index_open(struct index *x, int dir)
{
	x->tree = (struct merkle_tree){ get_hash, put_hash, x };
	return boot_id(x->boot) &&
	    (x->hashes = openat(dir, "hashes", O_RDWR | O_CREAT | O_CLOEXEC, 0600)) >= 0 &&
	    (x->attempts = openat(dir, "attempts", O_RDWR | O_CREAT | O_CLOEXEC, 0600)) >= 0;
}

static bool
describe(const struct index *x, int entries, int64_t size, struct header *h)
{
	struct stat st, hashes, attempts;

	if (fstat(entries, &st) < 0 || fstat(x->hashes, &hashes) < 0 ||
	    fstat(x->attempts, &attempts) < 0)
		return false;
	*h = (struct header){ .inode = (int64_t)st.st_ino,
		.bytes = st.st_size,
		.changed_s = st.st_ctim.tv_sec,
		.changed_ns = st.st_ctim.tv_nsec,
		.hashes_bytes = hashes.st_size,
		.attempts_bytes = attempts.st_size,
		.size = size };
	memcpy(h->boot, x->boot, sizeof(h->boot));
	return true;
}

bool
index_resume(struct index *x, int entries)
{
	struct header then, now;

	if (!pread_exact(x->attempts, &then, sizeof(then), 0) ||
	    !describe(x, entries, then.size, &now) || memcmp(&then, &now, sizeof(now)) != 0)
		return false;
	x->size = now.size;
	x->bytes = now.bytes;
	return true;
}

bool
index_clear(struct index *x)
{
	x->size = x->bytes = 0;
	return ftruncate(x->attempts, 0) == 0 && ftruncate(x->attempts, SLOTS_AT) == 0;
}

static int64_t
slot_offset(int64_t name)
{
	return SLOTS_AT + (name - 1) * (int64_t)sizeof(struct slot);
}

static bool
count_attempt(const struct index *x, struct digest task, int64_t *number)
{
	int64_t bucket = BUCKETS_AT + (task.b[0] << 8 | task.b[1]) * (int64_t)sizeof(int64_t);
	int64_t name = x->size + 1, latest;
	struct slot new = { .task = task, .number = 1 }, old;

	if (!pread_exact(x->attempts, &latest, sizeof(latest), bucket))
		return false;
	new.earlier = latest;
	for (int64_t at = latest; at > 0; at = old.earlier) {
		if (!pread_exact(x->attempts, &old, sizeof(old), slot_offset(at)))
			return false;
		if (old.earlier >= at) {
			errno = EBADMSG;
			return false;
		}
		if (digest_eq(old.task, task)) {
			new.number = old.number + 1;
			if (at == latest) /* repeats don't lengthen the list */
				new.earlier = old.earlier;
			break;
		}
	}
	*number = new.number;
	return pwrite_all(x->attempts, bytes(&new, sizeof(new)), slot_offset(name)) &&
	    pwrite_all(x->attempts, bytes(&name, sizeof(name)), bucket);
}

bool
index_add(struct index *x, const struct json *leaf, int64_t length, int64_t *number)
{
	struct digest task;

	*number = 0;
	if (!merkle_append(&x->tree, (uint64_t)x->size, leaf_hash(leaf)))
		return false;
	if (streq(json_text_at(leaf, "kind"), "attempt") &&
	    digest_parse(json_text_at(leaf, "task"), &task) && !count_attempt(x, task, number))
		return false;
	x->size++;
	x->bytes += length;
	return true;
}

bool
index_commit(const struct index *x, int entries)
{
	struct header h;

	return describe(x, entries, x->size, &h) &&
	    pwrite_all(x->attempts, bytes(&h, sizeof(h)), 0);
}
