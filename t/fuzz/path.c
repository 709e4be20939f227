/* A path, and a glob: cleaning, traversal in any spelling, matching and sensitivity. */
#include "common/base/path.h"
#include "common/authority/sensitive.h"
#include "common/authority/traversal.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	struct str raw = take_field(arena, &input);
	const char *path = arena_str(arena, raw), *glob = arena_str(arena, input),
	           *clean = path_clean(arena, path);
	bool traverses = path_traverses(raw);

	MUST(traverses || (clean && !path_has_part(path, "..")));
	if (!clean)
		return;
	MUST(streq(path_clean(arena, clean), clean) && !path_has_part(clean, ".."));
	MUST(!glob_match(glob, clean) || glob_covers(glob, clean));
	path_sensitivity(clean, *clean == '/' ? NULL : clean);
	path_leads_to_sensitive(clean);
}
