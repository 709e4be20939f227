/* A guest's account of its writable layer. Nothing lands beside that. */
#include "cmd/b-vm/vm.h"
#include "t/fuzz/lib/fuzz.h"

#include "t/fuzz/lib/frames.h"

void
fuzz(struct arena *arena, struct str input)
{
	int work = scratch();
	struct link link;

	MUST(mkdirat(work, "upper", 0700) == 0);

	AUTO_CLOSE int upper = open_beneath(work, "upper", O_RDONLY | O_DIRECTORY, 0);
	link_from(arena, input, &link);
	layer_receive(&link, upper, 64 * KiB);
	link_free(&link);

	AUTO_CLOSEDIR DIR *list = dir_open(work, ".");
	for (const char *name; (name = dir_next(list));)
		MUST(streq(name, "upper"));
}
