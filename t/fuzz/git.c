/* What b-admit reads of a repository: HEAD, packed references, a config, a .git file and the index.
 */
#include "cmd/b-admit/admit.h"
#include "cmd/b-admit/derive.h"
#include "cmd/b-admit/sealgit.h"
#include "cmd/b-admit/source.h"
#include "t/fuzz/lib/fuzz.h"

static void
put(int top, struct manifest *tree, const char *path, struct str content)
{
	scratch_put(top, path, content);
	manifest_add(tree, &(struct entry){ path, (int64_t)content.n, .type = ENTRY_FILE });
}

/* The text is the content of each file that is looked into. */
static void
find_repositories(struct arena *arena, int top, struct str text)
{
	static const char *const folders[] = { "a", "b", "b/.git" };
	static const char *const files[] = { "a/.git", "b/.git/objects/pack/p.idx", "c.bundle" };
	AUTO_MANIFEST struct manifest tree = { 0 };

	for (size_t i = 0; i < LEN(folders); i++)
		manifest_add(&tree, &(struct entry){ folders[i], .type = ENTRY_DIRECTORY });
	for (size_t i = 0; i < LEN(files); i++)
		put(top, &tree, files[i], text);
	manifest_sort(&tree);
	repositories_omit(&tree, &(struct snapshot_reader){ { top, -1 } },
	    "6161616161616161616161616161616161616161");
	repositories_drop(&tree, arena);
}

void
fuzz(struct arena *arena, struct str input)
{
	AUTO_MANIFEST struct manifest tree = { 0 };
	int top = scratch();
	struct gitdir g;
	int64_t size;

	put(top, &tree, ".git/HEAD", take_field(arena, &input));
	put(top, &tree, ".git/packed-refs", take_field(arena, &input));
	git_describe(&(struct snapshot_reader){ { top, -1 } }, &tree, json_new(arena, JSON_OBJECT));

	find_repositories(arena, top, input);

	scratch_put(top, ".git/config", take_field(arena, &input));
	scratch_put(top, ".git/objects", str(""));
	scratch_put(top, ".git/refs", str(""));
	scratch_put(top, "sub/.git", str("gitdir: ../.git\n"));

	AUTO_CLOSE int sub = open_beneath(top, "sub", O_PATH, 0),
	               config = open_beneath(top, ".git/config", O_RDONLY, 0);
	if (gitdir_follow(arena, sub, arena_printf(arena, "%s/sub", scratch_path()), &g)) {
		close_fd(&g.own);
		close_fd(&g.shared);
	}
	MUST(gitdir_adapt("config", &config, &size));

	scratch_put(top, ".git/index", input);
	index_forget_host(top, input.n & 1 ? 32 : 20);
}
