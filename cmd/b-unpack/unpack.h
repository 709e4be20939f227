#pragma once

#include "cmd/b-unpack/stream.h"
#include "cmd/b-unpack/tree.h"
#include "common/base/dir.h"
#include "common/base/error.h"
#include "common/base/file.h"

/* entry.c: put the archive's current entry in the tree, unless it is not wanted. */
bool entry_unpack(struct tree *, struct archive *, struct archive_entry *);
/* Only count it against the budgets, by what its header says. */
bool entry_count(struct tree *, struct archive_entry *);

/* archive.c: load what libarchive would look for in the file system. */
void archive_prepare(void);
/* Unpack a tar or zip file. `work` is a directory for temporary files. */
bool archive_unpack(struct tree *, int fd, int work, const char **format, struct digest *);
/* Apply a layer, whose digest must be `wanted`: once decompressed, if `of_plain`. */
bool layer_unpack(struct tree *, int fd, struct digest wanted, bool of_plain);

/* layout.c: a directory that holds an OCI image layout, or what `docker save` wrote. */
struct layer {
	const char *path;
	struct digest digest;
};

struct image {
	const char *format;
	struct digest digest;
	const struct json *config;
	struct layer *layers;
	size_t layer_count;
	bool digests_of_plain;
};

bool is_layout(int dir);
/* Find the image for this host; and with this tag, unless that is NULL. */
bool layout_read(struct arena *, int dir, const char *tag, struct image *);
int layout_open(int dir, const char *path);

/* image.c: unpack the image in a layout, and set format, sha256 and env in `result`. */
bool image_unpack(struct tree *, int layout, const char *tag, struct json *result);
