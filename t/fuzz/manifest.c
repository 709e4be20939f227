/* A listing, its times, and a listing of changes. */
#include "common/store/manifest.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	AUTO_MANIFEST struct manifest tree = { 0 }, changes = { 0 }, result = { 0 }, merged = { 0 };
	struct str listing = take_field(arena, &input), times = take_field(arena, &input);
	bool plain = true;

	if (!manifest_parse(listing, &tree))
		return;
	manifest_parse_times(times, &tree);
	for (size_t i = 0; i < tree.n; i++) {
		const char *path = tree.entries[i].path;

		MUST(*path != '/' && !path_has_part(path, ".."));
		MUST(manifest_find(&tree, str(path)) == &tree.entries[i]);
		plain &= entry_has_content(&tree.entries[i]);
	}
	/* Of other entries, the digest and size are read but not written back. */
	MUST(!plain || digest_eq(manifest_digest(&tree, NULL), digest_of(listing)));
	if (!manifest_parse(input, &changes))
		return;
	manifest_apply(&tree, &changes, &result);
	manifest_merge(&tree, &changes, &merged);
}
