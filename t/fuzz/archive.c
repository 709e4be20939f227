/* A tar or zip file, as a workspace or as an image's layer. Nothing lands beside the tree. */
#include "cmd/b-unpack/unpack.h"
#include "common/base/file.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	static const struct budget budget = {
		.files = 32, .bytes = 1 * MiB, .file_size = 256 * KiB, .depth = 8, .path = 300
	};
	struct tree tree = { .top = -1, .budget = &budget, .is_root = input.n & 1 };
	int work = scratch(), fd = input_fd(tar_mended(arena, input));
	const char *format;
	struct digest d = { 0 };

	MUST(tree_create(&tree, work, "tree"));
	if (tree.is_root) {
		tree.layer = 1; /* only later ones note their names */
		layer_unpack(&tree, fd, d, true);
		layer_begin(&tree);
	} else {
		archive_unpack(&tree, fd, work, &format, &d);
	}
	close_fd(&tree.top);

	AUTO_CLOSEDIR DIR *list = dir_open(work, ".");
	for (const char *name; (name = dir_next(list));)
		MUST(streq(name, "tree"));
}
