/*
 * What the snapshot says of its own commit. Git is never run on a workspace outside a cell, so
 * this reads HEAD and one reference. It is the tree's claim; inputs.source is the evidence.
 */
#include "cmd/b-admit/admit.h"
#include "common/base/path.h"
#include "common/base/text.h"

enum {
	REF_FILE_MAX = 64 * MiB
};

bool
outside_git(const struct entry *e)
{
	return !path_has_part(e->path, ".git");
}

static struct str
content(struct arena *arena, const struct snapshot_reader *reader, const struct manifest *tree,
    const char *path)
{
	const struct entry *e = manifest_find(tree, str(path));
	AUTO_BUF struct buf text = { 0 };
	struct stat st;
	AUTO_CLOSE int fd = e && e->size <= REF_FILE_MAX
	    ? entry_open(snapshot_layer_of(reader, path), path, &st)
	    : -1;

	if (fd < 0 || !read_rest(fd, REF_FILE_MAX, &text))
		return str("");
	return bytes(arena_str(arena, buf_str(&text)), text.n);
}

static struct str
follow(struct arena *arena, const struct snapshot_reader *reader, const struct manifest *tree,
    struct str ref)
{
	struct str line,
	    id = text_trim(content(
	        arena, reader, tree, arena_printf(arena, ".git/%s", arena_str(arena, ref))));

	if (id.n)
		return id;
	for (struct str packed = content(arena, reader, tree, ".git/packed-refs");
	     str_cut(&packed, '\n', &line);)
		if (str_cut(&line, ' ', &id) && str_eq(line, ref))
			return id;
	return str("");
}

void
git_describe(const struct snapshot_reader *reader, const struct manifest *tree, struct json *inputs)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct entry *git = manifest_find(tree, str(".git"));
	struct str head = text_trim(content(&arena, reader, tree, ".git/HEAD"));

	if (str_skip(&head, "ref: "))
		head = follow(&arena, reader, tree, head);

	const char *id = arena_str(&arena, head);
	bool valid = (head.n == 40 || head.n == 64) && strspn(id, "0123456789abcdef") == head.n;
	json_set_text(inputs, "git",
	    !git                               ? "none"
	        : git->type == ENTRY_DIRECTORY ? "history"
	                                       : "pointer");
	json_set_text(inputs, "commit", valid ? id : NULL);
}
