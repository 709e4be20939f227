/* Two questions about a call's changes: are they worth keeping, and can a call start from them? */
#include <sys/stat.h>

#include "cmd/b-mcp/serve.h"
#include "common/base/path.h"
#include "common/store/budget.h"
#include "common/store/snapshot.h"
#include "common/store/walk.h"

enum {
	LISTING_LINE_LEAST = 2 + 65 + 2 + 2, /* a type, a digest, a size and a path */

	/* See gitformat-index(5). */
	INDEX_MOST = 256 * MiB,
	HEADER_SIZE = 12,
	STAT_SIZE = 40,
	MODE_AT = 24,
	FLAG_EXTENDED = 0x40, /* in the first byte of an entry's flags */
	SHA1_SIZE = 20,
	SHA256_SIZE = 32
};

static bool
load(const struct store *store, const struct json *section, struct manifest *m)
{
	struct summary sum;

	return summary_read(section, &sum) && manifest_load(store, &sum, m);
}

static bool
take(struct str *rest, size_t n, struct str *part)
{
	if (n > rest->n)
		return false;
	*part = bytes(rest->p, n);
	*rest = str_from(*rest, n);
	return true;
}

static size_t
number_at(const char *p)
{
	size_t n = 0;

	for (int i = 0; i < 4; i++)
		n = n << 8 | (unsigned char)p[i];
	return n;
}

/* Of what stat(2) said, only the mode is kept. */
static bool
take_entry(struct str *rest, size_t version, size_t hash_size, struct buf *out)
{
	const char *start = rest->p;
	struct str part;

	if (!take(rest, STAT_SIZE + hash_size + 2, &part) ||
	    ((part.p[part.n - 2] & FLAG_EXTENDED) && !take(rest, 2, &part)))
		return false;
	/* Here a path begins with how much of the last one to drop, which may be a zero byte. */
	for (bool more = version == 4; more; more = *part.p & 0x80)
		if (!take(rest, 1, &part))
			return false;
	if (!str_cut(rest, '\0', &part) ||
	    (version < 4 && !take(rest, (8 - (size_t)(rest->p - start) % 8) % 8, &part)))
		return false;
	buf_put(out, bytes(start + MODE_AT, 4));
	buf_put(out, bytes(start + STAT_SIZE, (size_t)(rest->p - start) - STAT_SIZE));
	return true;
}

static bool
take_extension(struct str *rest, struct buf *out)
{
	static const char *const caches[] = { "TREE", "UNTR", "FSMN", "EOIE", "IEOT" };
	struct str head, body;

	if (!take(rest, 8, &head) || !take(rest, number_at(head.p + 4), &body))
		return false;
	for (size_t i = 0; i < LEN(caches); i++)
		if (str_eq(bytes(head.p, 4), str(caches[i])))
			return true;
	buf_put(out, bytes(head.p, head.n + body.n));
	return true;
}

/* An index, less all that git can work out again. */
static bool
index_essence(struct str rest, size_t hash_size, struct buf *out)
{
	struct str header;

	if (!take(&rest, HEADER_SIZE, &header) || !str_eq(bytes(header.p, 4), str("DIRC")))
		return false;

	size_t version = number_at(header.p + 4);
	bool ok = version >= 2 && version <= 4;

	buf_put(out, header);
	for (size_t left = number_at(header.p + 8); ok && left > 0; left--)
		ok = take_entry(&rest, version, hash_size, out);
	while (ok && rest.n > hash_size)
		ok = take_extension(&rest, out);
	return ok && rest.n == hash_size;
}

/* An index does not say how long its hashes are. */
static bool
stage_the_same(struct str then, struct str now, size_t hash_size)
{
	AUTO_BUF struct buf a = { 0 }, b = { 0 };

	return index_essence(then, hash_size, &a) && index_essence(now, hash_size, &b) &&
	    str_eq(buf_str(&a), buf_str(&b));
}

static bool
is_refreshed(const struct store *store, const struct snapshot_reader *reader, const struct entry *e)
{
	AUTO_BUF struct buf then = { 0 }, now = { 0 };
	struct stat st;
	AUTO_CLOSE int fd = entry_open(snapshot_layer_of(reader, e->path), e->path, &st);

	return fd >= 0 && e->size <= INDEX_MOST && read_rest(fd, INDEX_MOST, &then) &&
	    blob_read(store, e->sha256, &now) &&
	    (stage_the_same(buf_str(&then), buf_str(&now), SHA1_SIZE) ||
	        stage_the_same(buf_str(&then), buf_str(&now), SHA256_SIZE));
}

/* A folder counts, since git's lock file changes its time. */
static bool
is_index_or_its_folder(const struct entry *e)
{
	return path_has_part(e->path, ".git") &&
	    (e->type == ENTRY_DIRECTORY ||
	        (entry_is_file(e) && streq(strrchr(e->path, '/'), "/index")));
}

bool
changes_load(const struct store *store, const struct json *record, struct manifest *changes)
{
	return load(store, json_at(record, "run.outputs"), changes);
}

bool
changes_only_refresh(
    const struct store *store, const struct json *record, const struct manifest *changes)
{
	AUTO_MANIFEST struct manifest inputs = { 0 };
	AUTO_READER struct snapshot_reader reader = { { -1, -1 } };
	struct snapshots snapshots;
	struct snapshot snapshot;
	struct summary sum;

	if (json_to_int(json_at(record, "run.outputs.undeclared"), 0) > 0)
		return false;
	for (size_t i = 0; i < changes->n; i++)
		if (!is_index_or_its_folder(&changes->entries[i]))
			return false;
	if (!summary_read(json_get(record, "inputs"), &sum) ||
	    !manifest_load(store, &sum, &inputs) || !snapshots_open(&snapshots, store) ||
	    !snapshot_find(&snapshots, &sum, &snapshot) ||
	    !snapshot_open(&snapshots, &snapshot, &reader))
		return false;
	for (const struct entry *e = changes->entries; e != changes->entries + changes->n; e++) {
		const struct entry *old = manifest_find(&inputs, str(e->path));

		if (!old || old->type != e->type ||
		    (entry_is_file(e) && !is_refreshed(store, &reader, e)))
			return false;
	}
	return true;
}

/*
 * The inputs met the budget, unless a sealed history was added afterwards. So it is enough that
 * the changes fit on top of them, and the length of their listing bounds their number.
 */
static bool
surely_fit(const struct store *store, const struct json *record, const struct manifest *changes,
    const struct budget *budget)
{
	struct summary sum;
	struct stat st;
	AUTO_CLOSE int listing =
	    summary_read(json_get(record, "inputs"), &sum) ? blob_open(store, sum.root) : -1;

	if (git_sealed_to(record) || listing < 0 || fstat(listing, &st) < 0)
		return false;

	struct spending spent = { st.st_size / LISTING_LINE_LEAST, sum.bytes };
	for (size_t i = 0; i < changes->n; i++)
		if (!budget_admit(
		        budget, &spent, changes->entries[i].path, changes->entries[i].size))
			return false;
	return true;
}

bool
changes_fit(const struct store *store, const struct json *record, const struct manifest *changes)
{
	AUTO_MANIFEST struct manifest inputs = { 0 }, tree = { 0 };
	struct budget budget;

	budget_read(json_at(record, "decision.grant.admit"), &budget);
	if (surely_fit(store, record, changes, &budget))
		return true;
	if (!load(store, json_get(record, "inputs"), &inputs))
		return false;
	manifest_apply(&inputs, changes, &tree);
	return manifest_within(&tree, &budget) ||
	    fail_wrap(STATUS_REFUSED, "no call could start from that tree");
}
