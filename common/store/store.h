/*
 * The store holds all that is too big or too private for a record. A blob is a file named by
 * its SHA-256, and whoever reads one checks it, so a damaged blob is lost but never believed.
 * Its modification time is when it was last used, and the oldest are the first to be trimmed.
 */
#pragma once

#include "common/crypto/digest.h"
#include "common/store/state.h"

enum {
	SALT_SIZE = 32,
	VALUE_KEEP_SECONDS = 30 * 24 * 3600
};

struct store {
	struct state state;
	int blobs, tmp;
	int tally; /* see usage.h; -1 if it can't be written */
};

/* Opens the state directory too. */
bool store_open(struct store *);

bool blob_put(const struct store *, struct str content, struct digest *);
/* If it does, the blob counts as just used. */
bool blob_has(const struct store *, struct digest, int64_t size);
/* Move a file of the state directory's own, whose digest is known, in. Syncs nothing. */
bool blob_adopt(const struct store *, int dir, const char *path, struct digest, int64_t size);
/* Unchecked: the caller hashes what it reads. */
int blob_open(const struct store *, struct digest);
bool blob_read(const struct store *, struct digest, struct buf *);
/* Check it while writing it to `out`, or to nowhere if that is -1. */
bool blob_copy(const struct store *, struct digest, int out);

/* Blobs that must outlast a crash. Past a few, syncing the whole file system is quicker. */
struct unsynced {
	struct digest blobs[32];
	size_t n;
};

void unsynced_add(struct unsynced *, struct digest);
bool unsynced_sync(const struct store *, const struct unsynced *);

/*
 * A private value is stored after a salt, so that its digest gives no way to guess it. The salt
 * is a MAC of the purpose and the value: on one host equal requests stay equal. Since a record
 * that names it may be waiting anywhere, it is not trimmed while any permit could last.
 */
bool blob_put_salted(const struct store *, const unsigned char *secret, const char *purpose,
    struct str value, struct digest *);
/* The same for a value that has its salt already. */
bool blob_put_private(const struct store *, struct str salted, struct digest *);
/* Keep it from being trimmed for as long as this process lives. */
bool blob_hold(const struct store *, struct digest);
bool blob_read_salted(const struct store *, const char *hex, struct arena *, struct str *value);

/* How much of a stream's blob comes before the stream. */
static inline int64_t
stream_salt_size(const struct json *stream)
{
	return json_is_true(json_get(stream, "salted")) ? SALT_SIZE : 0;
}

/* An empty file beside the store, open for reading and writing. Reports through errno. */
int nameless_file(const struct store *, int flags);

/* Make `name` in `dir` a symbolic link that holds a short text, replacing what was there. */
bool store_put_note(const struct store *, int dir, const char *name, const char *text);
bool store_get_note(int dir, const char *name, char *text, size_t size);
