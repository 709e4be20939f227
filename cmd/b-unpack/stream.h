/* A file that is read just once: hashed, decompressed, and hashed again on the way. */
#pragma once

#include <archive.h>
#include <zlib.h>

#include "common/base/error.h"
#include "common/crypto/digest.h"

enum {
	BLOCK_SIZE = 128 * KiB
};

struct stream {
	int fd;
	struct hasher packed, plain;
	bool hash_plain;
	int64_t given; /* bytes, once decompressed */
	enum status failure;
	char why[256];

	/* At most one of these is in use. */
	struct archive *filter;
	z_stream gzip;
	bool in_gzip_member;

	struct str unread; /* of `in` */
	char in[BLOCK_SIZE], out[BLOCK_SIZE];
};

#define AUTO_STREAM __attribute__((cleanup(stream_close)))

/* The stream must be zeroed. */
bool stream_open(struct stream *, int fd, bool hash_plain);
/* The next run of decompressed bytes, which is empty at the end. */
bool stream_next(struct stream *, struct str *block);
/* The digest of the whole file, of which this reads the rest without decompressing it. */
bool stream_digest(struct stream *, struct digest *);
void stream_close(struct stream *);

/* Keep the last failure as the stream's own, unless it has one. */
bool stream_fail(struct stream *);
/* Fail as the stream did, if it did: whoever was reading it knows less of why. */
bool stream_blame(const struct stream *);
/* Fail with libarchive's last complaint. */
bool damaged(struct archive *);
