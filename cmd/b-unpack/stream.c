#include "cmd/b-unpack/stream.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

bool
stream_blame(const struct stream *s)
{
	return s->failure && fail(s->failure, "%s", s->why);
}

bool
stream_fail(struct stream *s)
{
	if (!s->failure) {
		s->failure = error_status();
		snprintf(s->why, sizeof(s->why), "%s", error_text());
	}
	return stream_blame(s);
}

bool
damaged(struct archive *a)
{
	const char *why = archive_error_string(a);

	why = why ? why : "it can't be decoded";
	return fail(STATUS_REFUSED, "the archive is damaged or cut short: %.*s",
	    (int)strcspn(why, "\n"), why);
}

/* Afterwards s->unread is empty only at the end of the file. */
static bool
refill(struct stream *s)
{
	ssize_t n;

	if (s->unread.n)
		return true;
	while ((n = read(s->fd, s->in, sizeof(s->in))) < 0)
		if (errno != EINTR)
			return fail_errno("can't read it");
	s->unread = bytes(s->in, (size_t)n);
	hash_add(&s->packed, s->unread);
	return true;
}

static bool
next_packed(struct stream *s, struct str *block)
{
	if (!refill(s))
		return false;
	*block = s->unread;
	s->unread.n = 0;
	return true;
}

static la_ssize_t
feed_filter(struct archive *a UNUSED, void *stream, const void **data)
{
	struct stream *s = stream;
	struct str block = { 0 };
	bool ok = next_packed(s, &block) || stream_fail(s);

	*data = block.p;
	return ok ? (la_ssize_t)block.n : -1;
}

/* zlib is called directly because libarchive's gzip filter does not check the CRC. */
static bool
next_inflated(struct stream *s, struct str *block)
{
	z_stream *z = &s->gzip;

	z->next_out = (Bytef *)s->out;
	z->avail_out = sizeof(s->out);
	while (z->avail_out == sizeof(s->out)) {
		if (!refill(s))
			return false;
		/* A tape drive, and so bsdtar, pads the last member with zeros. */
		if (!s->in_gzip_member && (!s->unread.n || !*s->unread.p))
			break;
		z->next_in = (Bytef *)s->unread.p;
		z->avail_in = (uInt)s->unread.n;

		int result = inflate(z, Z_NO_FLUSH);
		if (result != Z_OK && result != Z_STREAM_END)
			return fail(STATUS_REFUSED, "the archive is damaged or cut short: gzip: %s",
			    z->msg ? z->msg : "unexpected end of file");
		s->unread = bytes(z->next_in, z->avail_in);
		s->in_gzip_member = result == Z_OK;
		if (!s->in_gzip_member)
			inflateReset(z);
	}
	*block = bytes(s->out, sizeof(s->out) - z->avail_out);
	return true;
}

static bool
next_filtered(struct stream *s, struct str *block)
{
	la_ssize_t n = archive_read_data(s->filter, s->out, sizeof(s->out));

	*block = bytes(s->out, n < 0 ? 0 : (size_t)n);
	return n >= 0 || damaged(s->filter);
}

static bool
open_filter(struct stream *s)
{
	struct archive_entry *entry;

	if (!(s->filter = archive_read_new()))
		return fail_errno("can't start libarchive");
	archive_read_support_filter_bzip2(s->filter);
	archive_read_support_filter_xz(s->filter);
	archive_read_support_filter_zstd(s->filter);
	archive_read_support_format_raw(s->filter);
	return (archive_read_open(s->filter, s, NULL, feed_filter, NULL) == ARCHIVE_OK &&
	           archive_read_next_header(s->filter, &entry) == ARCHIVE_OK) ||
	    damaged(s->filter) || stream_fail(s);
}

bool
stream_open(struct stream *s, int fd, bool hash_plain)
{
	s->fd = fd;
	s->hash_plain = hash_plain;
	hash_start(&s->packed);
	hash_start(&s->plain);
	if (!refill(s))
		return false;

	struct str start = s->unread;
	if (str_skip(&start, "\x1f\x8b"))
		return inflateInit2(&s->gzip, MAX_WBITS + 16) == Z_OK ||
		    fail(STATUS_ERROR, "can't start zlib");
	return start.n == 0 || open_filter(s);
}

bool
stream_next(struct stream *s, struct str *block)
{
	*block = str("");
	if (s->failure || (s->filter && !next_filtered(s, block)) ||
	    (s->gzip.state && !next_inflated(s, block)))
		return stream_fail(s);
	if (s->hash_plain)
		hash_add(&s->plain, *block);
	s->given += (int64_t)block->n;
	return true;
}

bool
stream_digest(struct stream *s, struct digest *digest)
{
	for (struct str block = str("."); block.n;)
		if (!next_packed(s, &block))
			return false;
	*digest = hash_end(&s->packed);
	return true;
}

void
stream_close(struct stream *s)
{
	archive_read_free(s->filter);
	inflateEnd(&s->gzip);
}
