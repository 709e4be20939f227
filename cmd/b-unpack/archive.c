/* Reading a tar or a zip from end to end, so that the bytes that were hashed are those decoded. */
#include <archive_entry.h>
#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cmd/b-unpack/unpack.h"

#define AUTO_ARCHIVE __attribute__((cleanup(archive_drop)))

enum {
	TAR_BLOCK = 512,
	ZIP_END_SIZE = 22,
	/* What an archive may hold that is no file's content: so much, and so much for each entry.
	 */
	SLACK_MAX = 16 * MiB,
	ENTRY_SLACK_MAX = 16 * KiB,
};

struct tar {
	struct tree *tree;
	struct stream *stream;
	bool is_layer;
	int64_t allowed; /* how far the stream may go, given the headers so far */
};

static locale_t utf8_locale;

void
archive_prepare(void)
{
	utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	/* A zip may give a time with no zone. */
	setenv("TZ", "UTC0", 1);
	tzset();
}

static void
archive_drop(struct archive **a)
{
	archive_read_free(*a);
}

/* NULL at the end. A name that is not ASCII draws a warning, and is then left as it is. */
static bool
next_entry(struct archive *a, struct archive_entry **e)
{
	int result = archive_read_next_header(a, e);
	const char *why = archive_error_string(a);

	if (result == ARCHIVE_EOF)
		*e = NULL;
	return result == ARCHIVE_OK || result == ARCHIVE_EOF ||
	    (result == ARCHIVE_WARN && why && strstr(why, "be converted")) || damaged(a);
}

static bool
too_much_slack(void)
{
	return fail(STATUS_REFUSED,
	    "over the budget for headers and padding, of %d bytes and %d an entry", SLACK_MAX,
	    ENTRY_SLACK_MAX);
}

static bool
next_block(struct tar *tar, struct str *block)
{
	if (!stream_next(tar->stream, block))
		return false;
	if (tar->stream->given <= tar->allowed)
		return true;
	return too_much_slack() || stream_fail(tar->stream);
}

static la_ssize_t
feed_tar(struct archive *a UNUSED, void *context, const void **data)
{
	static const char zeros[TAR_BLOCK];
	struct tar *tar = context;
	struct str block;

	if (!next_block(tar, &block))
		return -1;
	/* Some tools end a layer at its last file's last byte. Its digest shows that it is whole.
	 */
	if (block.n == 0 && tar->is_layer) {
		block = bytes(zeros, (size_t)(-tar->stream->given & (TAR_BLOCK - 1)));
		tar->stream->given += (int64_t)block.n;
	}
	*data = block.p;
	return (la_ssize_t)block.n;
}

static bool
read_entries(struct tar *tar, struct archive *a)
{
	struct archive_entry *e;

	if (archive_read_open(a, tar, NULL, feed_tar, NULL) != ARCHIVE_OK)
		return fail(STATUS_REFUSED, "it is not a tar or zip archive");
	while (next_entry(a, &e)) {
		if (!e)
			return tar->is_layer ||
			    archive_filter_bytes(a, 0) > archive_read_header_position(a) ||
			    fail(STATUS_REFUSED,
			        "the archive is damaged or cut short: it has no end marker");
		if (__builtin_add_overflow(tar->allowed, archive_entry_size(e), &tar->allowed) ||
		    __builtin_add_overflow(tar->allowed, ENTRY_SLACK_MAX, &tar->allowed))
			tar->allowed = INT64_MAX;
		if (!entry_unpack(tar->tree, a, e))
			return false;
		if (archive_read_data_skip(a) != ARCHIVE_OK)
			return damaged(a);
	}
	return false;
}

static bool
read_tar(struct tree *t, struct stream *s, bool is_layer)
{
	struct tar tar = { t, s, is_layer, SLACK_MAX };
	AUTO_ARCHIVE struct archive *a = archive_read_new();

	if (!a)
		return fail_errno("can't start libarchive");
	archive_read_support_format_tar(a);
	if (is_layer)
		archive_read_support_format_empty(a);
	if (!read_entries(&tar, a))
		return stream_blame(s);
	/* A compressor's checksum comes last. */
	for (struct str block = str("."); block.n;)
		if (!next_block(&tar, &block))
			return false;
	return true;
}

/* libarchive takes a damaged directory for a short one. The last record has 16 bits of count. */
static bool
zip_complete(int fd, int64_t entries)
{
	unsigned char tail[ZIP_END_SIZE + UINT16_MAX];
	int64_t size = lseek(fd, 0, SEEK_END), n = min64(size, sizeof(tail));

	if (size < 0 || !pread_exact(fd, tail, (size_t)n, size - n))
		return fail_errno("can't read it");
	for (int64_t at = n - ZIP_END_SIZE; at >= 0; at--) {
		if (memcmp(tail + at, "PK\5\6", 4) != 0)
			continue;

		unsigned said = tail[at + 10] | (unsigned)tail[at + 11] << 8;
		if (said == UINT16_MAX || said == (entries & UINT16_MAX))
			return true;
		break;
	}
	return fail(STATUS_REFUSED, "the archive is damaged or cut short: entries are missing");
}

static bool
zip_pass(struct tree *t, int fd, bool only_count)
{
	AUTO_ARCHIVE struct archive *a = archive_read_new();
	struct archive_entry *e;

	if (!a || lseek(fd, 0, SEEK_SET) < 0)
		return fail_errno("can't start libarchive");
	archive_read_support_format_zip_seekable(a);
	if (archive_read_open_fd(a, fd, BLOCK_SIZE) != ARCHIVE_OK)
		return fail(
		    STATUS_REFUSED, "the archive is damaged or cut short: it has no directory");
	for (int64_t entries = 0; next_entry(a, &e); entries++) {
		if (!e)
			return zip_complete(fd, entries);
		if (!(only_count ? entry_count(t, e) : entry_unpack(t, a, e)))
			return false;
	}
	return false;
}

/* Adding up the headers decompresses nothing, and so is the quick way to find a bomb. */
static bool
zip_fits(const struct tree *t, int fd, int64_t size)
{
	struct tree trial = { .folder = t->folder, .budget = t->budget };

	if (!zip_pass(&trial, fd, true))
		return false;

	/* No compressor doubles what it is given. */
	int64_t content = 2 * (trial.spent.bytes + trial.skipped.bytes);
	int64_t entries = trial.spent.files + trial.skipped.files;
	return size - content <= SLACK_MAX + entries * ENTRY_SLACK_MAX || too_much_slack();
}

/* A zip's directory is at its end, so it is read from a copy that nobody else can change. */
static bool
read_zip(struct tree *t, int fd, int work, struct digest *digest)
{
	AUTO_CLOSE int copy = openat(work, "zip", O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int64_t size = lseek(fd, 0, SEEK_END);

	if (copy < 0 || unlinkat(work, "zip", 0) < 0 || size < 0)
		return fail_errno("can't copy the archive");
	if (!zip_fits(t, fd, size))
		return false;
	if (lseek(fd, 0, SEEK_SET) < 0 || !digest_copy(fd, copy, &size, digest))
		return fail_errno("can't copy the archive");
	return zip_pass(t, copy, false);
}

bool
archive_unpack(struct tree *t, int fd, int work, const char **format, struct digest *digest)
{
	AUTO_STREAM struct stream s = { 0 };
	char magic[4];

	if (pread_exact(fd, magic, sizeof(magic), 0) &&
	    (!memcmp(magic, "PK\3\4", sizeof(magic)) || !memcmp(magic, "PK\5\6", sizeof(magic)))) {
		/* libarchive drops a name that is marked as UTF-8 unless the locale can hold it. */
		uselocale(utf8_locale);
		bool ok = read_zip(t, fd, work, digest);
		uselocale(LC_GLOBAL_LOCALE);
		*format = "zip";
		return ok;
	}
	*format = "tar";
	return stream_open(&s, fd, false) && read_tar(t, &s, false) && stream_digest(&s, digest);
}

bool
layer_unpack(struct tree *t, int fd, struct digest wanted, bool of_plain)
{
	AUTO_STREAM struct stream s = { 0 };
	struct digest found;

	layer_begin(t);
	if (!stream_open(&s, fd, of_plain) || !read_tar(t, &s, true) || !stream_digest(&s, &found))
		return false;
	return digest_eq(of_plain ? hash_end(&s.plain) : found, wanted) ||
	    fail(STATUS_REFUSED, "it does not match its digest");
}
