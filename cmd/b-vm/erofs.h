/*
 * Writing trees as an EROFS image, which the guest's kernel mounts as it is. mkfs.erofs won't do:
 * no program of the host's is run on a workspace, and a snapshot is a manifest over two layers.
 */
#pragma once

#include "common/store/manifest.h"

struct erofs_tree {
	const char *name; /* of its folder at the top; NULL for a lone tree that is the top */
	const struct manifest *manifest;
	/* Write an entry's `size` bytes at this offset of the image. */
	bool (*fill)(const void *source, const struct entry *, int image, int64_t offset);
	const void *source;
};

/* Empty `image`, make it `size` bytes long, and write. Modes and owner are those of a layer. */
bool erofs_write(int image, int64_t size, const struct erofs_tree *, size_t count);
