/* A parked request, which is shown to whoever is to sign it; and a list of approvers. */
#include <fcntl.h>

#include "cmd/b-token/token.h"
#include "common/approval/roll.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	const char *path = input_path(input);
	AUTO_BUF struct buf shown = { 0 };
	struct request r;

	if (request_load(arena, AT_FDCWD, path, &r) && request_show(&r, &shown))
		must_be_harmless(buf_str(&shown));
	approvers_add_file(json_new(arena, JSON_ARRAY), path);
}
