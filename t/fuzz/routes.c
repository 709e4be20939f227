/* Paths that are followed by hand: a workspace's .git file and links, and a workload's rename. */
#include <linux/openat2.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/b-export/export.h"
#include "common/cell/inside.h"
#include "t/fuzz/lib/fuzz.h"

/* The folder stands for the cell's root. */
#define open_resolved(dir, path, flags, mode, how)                                                 \
	open_resolved(dir, path, flags, mode, (how) | RESOLVE_IN_ROOT)
#include "common/cell/rename.c" /* NOLINT(bugprone-suspicious-include): for locate() */

static void
link_to(struct arena *arena, int top, const char *name, struct str *rest)
{
	(void)!symlinkat(arena_str(arena, take_field(arena, rest)), top, name);
}

/* The fields are the .git file, where the links a and b lead, and a path. */
void
fuzz(struct arena *arena, struct str input)
{
	int top = scratch();
	struct transfer t = { .arena = arena, .workspace = scratch_path(), .path = scratch_path() };
	struct place place = { .parent = -1 };
	struct protection p;

	MUST(setenv("BULKHEAD_HOME", arena_printf(arena, "%s/state", t.path), 1) == 0);
	scratch_put(top, ".git", take_field(arena, &input));
	scratch_put(top, "folder/file", str(""));
	link_to(arena, top, "a", &input);
	link_to(arena, top, "b", &input);
	protection_build(&p, &t, NULL);
	MUST(is_protected(&p, &t, &(struct entry){ ".git/config", .type = ENTRY_FILE }));
	MUST(is_protected(&p, &t, &(struct entry){ "state/keys", .type = ENTRY_FILE }));

	const char *path = arena_str(arena, input);
	is_protected(&p, &t, &(struct entry){ path, .type = ENTRY_LINK });
	MUST(!locate(getpid(), top, (uintptr_t)path, &place) || !strchr(place.name, '/'));
	close_fd(&place.parent);
}
