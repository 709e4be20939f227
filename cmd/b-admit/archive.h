/* Archives, which b-unpack(1) opens so that libarchive never runs in this process. */
#pragma once

#include "cmd/b-admit/admit.h"

/*
 * Snapshot what the archive at `path` holds in request.dir, less the grant's excludes, and return
 * `inputs`. The caller says what it was that could not be admitted.
 */
struct json *admit_archive(const struct admit *, const struct record *, const char *path);

/* The rest is shared with image.c. */
struct packed {
	const char *path, *folder, *tag;
	bool is_image;
	const struct json *admit; /* the grant's */
};

/* Snapshot it, unless that has been done, and return `inputs` or inputs.image. */
struct json *packed_admit(const struct admit *, struct arena *, const struct packed *);
/* Move the finished layer at `path` in `scratch` into the store, unless its equal is there. */
bool layer_keep(const struct admit *, const struct scratch *, const char *path,
    const struct manifest *tree, struct summary *);
/* Will the next write to this file move its ctime? SIGIO must be ignored. */
bool file_settled(int fd, const struct stat *);
/* Is the snapshot that a remembered section describes still whole? */
bool section_stored(const struct admit *, const struct json *section);

/* unpacker.c: have b-unpack read `source` and make out/tree in `dir`. Returns what it printed. */
struct json *unpacker_run(
    struct arena *, const struct packed *, const struct budget *, int source, int dir);
/* The flags that it would be given, which are all that the result depends on but the source. */
struct json *unpacker_flags(struct arena *, const struct packed *);
