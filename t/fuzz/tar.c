/* The tar reader of bundles. Each member lies within the input, after the one before. */
#include "common/bundle/tar.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	struct tar_reader tar = { input_fd(tar_mended(arena, input)), .end = (int64_t)input.n };
	struct tar_member m;

	tar_begins(input);
	for (int64_t end = 0; tar_next(&tar, &m) && m.type != TAR_END; end = m.offset + m.size)
		MUST(m.offset > end && m.size >= 0 && m.size <= tar.end - m.offset &&
		    strlen(m.name) <= TAR_EXTENSION_MAX);
	buf_free(&tar.name);
}
