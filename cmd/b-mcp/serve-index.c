/* Comparing two of git's indexes, which a workload may have written. See gitformat-index(5). */
#include "cmd/b-mcp/serve.h"

enum {
	HEADER_SIZE = 12,
	STAT_SIZE = 40,
	MODE_AT = 24,
	FLAG_EXTENDED = 0x40, /* in the first byte of an entry's flags */
	SHA1_SIZE = 20,
	SHA256_SIZE = 32
};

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

static bool
stage_the_same(struct str then, struct str now, size_t hash_size)
{
	AUTO_BUF struct buf a = { 0 }, b = { 0 };

	return index_essence(then, hash_size, &a) && index_essence(now, hash_size, &b) &&
	    str_eq(buf_str(&a), buf_str(&b));
}

/* An index does not say how long its hashes are. */
bool
indexes_stage_the_same(struct str then, struct str now)
{
	return stage_the_same(then, now, SHA1_SIZE) || stage_the_same(then, now, SHA256_SIZE);
}
