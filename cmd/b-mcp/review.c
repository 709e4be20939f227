/* What the operator does with a layer: look at it, export it, or throw it away. */
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cmd/b-mcp/layer.h"
#include "cmd/b-mcp/mcp.h"
#include "common/base/path.h"
#include "common/base/text.h"
#include "common/patch/patch.h"
#include "common/walls/landlock.h"

enum {
	TREE_DIGITS = 16
};

/* The layer's name after these words, as a shell would take it; or nothing, if it has none. */
static const char *
named(const struct layer_head *h, struct arena *arena, const char *before)
{
	AUTO_BUF struct buf text = { 0 };

	if (!h->name)
		return "";
	buf_puts(&text, before);
	text_quote(&text, str(h->name));
	return arena_str(arena, buf_str(&text));
}

static int
say_empty(const struct layer_head *h, struct arena *arena)
{
	const char *above = head_above(h, arena);
	AUTO_BUF struct buf hint = { 0 };

	if (above) {
		buf_printf(&hint, ", but that of %s does; use -C ", above);
		text_quote(&hint, str(above));
	}
	say("the layer%s of %s holds no changes%s", named(h, arena, " "), h->workspace,
	    buf_cstr(&hint));
	return STATUS_OK;
}

/* Git applies no patch to these, and b-export withholds them. */
static int64_t
drop_git(struct manifest *changes)
{
	int64_t count = 0;

	for (size_t i = 0; i < changes->n; i++) {
		if (!path_has_part(changes->entries[i].path, ".git"))
			continue;
		count += changes->entries[i].type != ENTRY_DIRECTORY;
		changes->entries[i].type = ENTRY_OMITTED;
	}
	manifest_drop_omitted(changes);
	return count;
}

/* A file could otherwise hide lines from whoever reviews it. */
static int
print_patch(struct str patch)
{
	AUTO_BUF struct buf shown = { 0 };

	if (!isatty(STDOUT_FILENO))
		return cli_print(patch);
	for (struct str line, part; str_cut(&patch, '\n', &line); buf_putc(&shown, '\n')) {
		for (; str_cut(&line, '\t', &part); buf_putc(&shown, '\t'))
			text_escape(&shown, part);
		text_escape(&shown, line);
	}
	return cli_print(buf_str(&shown));
}

int
review_diff(struct layer_head *h, struct arena *arena, const char *flags)
{
	AUTO_MANIFEST struct manifest changes = { 0 };
	AUTO_BUF struct buf patch = { 0 };
	struct snapshots snapshots;
	struct receipt r;

	if (!head_exists(h))
		return say_empty(h, arena);
	if (!snapshots_open(&snapshots, &h->store))
		return cli_failure();
	confine_writes(NULL, 0);
	if (!head_load(h, arena, &r) ||
	    !changes_sum(&h->store, json_at(r.record, "context.from.changes"), &changes) ||
	    !changes_add(&h->store, json_at(r.record, "run.outputs"), &changes))
		return cli_failure();

	int64_t hidden = drop_git(&changes);
	if (!patch_write(&snapshots, chain_origin(r.record), &changes, &patch)) {
		error_wrap(error_status(), "can't show the changes of %s", h->path);
		return cli_failure();
	}

	int status = print_patch(buf_str(&patch));
	if (hidden)
		say("%" PRId64 " change%s in .git not shown", hidden, plural(hidden));
	say("to export just this: b-mcp export%s --tree %.*s", flags, TREE_DIGITS,
	    json_text_at(r.record, "run.outputs.tree"));
	return status;
}

/* The receipt outlasts the layer, so what was withheld or thrown away is not lost at once. */
static bool
retire(const struct layer_head *h, const struct receipt *r)
{
	if (!head_drop(h))
		return false;
	say("the layer is empty now; its last receipt is %s/receipts/%s.json", h->store.state.path,
	    digest_hex(r->digest).s);
	return true;
}

/* `now` is empty if the layer is. */
static bool
is_as_reviewed(const char *now, const char *tree)
{
	if (tree && (strlen(tree) < TREE_DIGITS || tree[strspn(tree, "0123456789abcdef")]))
		return fail(STATUS_INVALID, "--tree takes the digits that b-mcp diff printed");
	return !tree || !strncmp(now, tree, strlen(tree)) ||
	    fail(STATUS_REFUSED, "the layer has changed since that diff; review it again");
}

/* A patch goes round whatever refused the export, so it is offered only for a conflict. */
static void
say_kept(const struct layer_head *h, struct arena *arena, const char *complaint)
{
	const char *flag = named(h, arena, " --layer ");

	say("the layer is kept; its receipt is %s%s", h->path,
	    strstr(complaint, " has changed since the run took its inputs")
	        ? arena_printf(arena,
	              "; to merge it without export's protections, run in %s: "
	              "b-mcp diff%s | git apply, check the files, then b-mcp discard%s",
	              h->workspace, flag, flag)
	        : "");
}

int
review_export(struct layer_head *h, struct arena *arena, const char *tree)
{
	struct stages s = { .arena = arena };
	struct json *words = stages_add(&s, "b-export --apply -C");
	AUTO_CLOSE int err = memfd_create("errors", MFD_CLOEXEC);
	AUTO_BUF struct buf said = { 0 };
	struct receipt r;

	json_push_text(words, h->workspace);
	json_push_text(words, h->path);
	if (!head_lock(h))
		return cli_failure();
	if (!head_exists(h))
		return is_as_reviewed("", tree) ? say_empty(h, arena) : cli_failure();
	if (!head_load(h, arena, &r) ||
	    !is_as_reviewed(json_text_at(r.record, "run.outputs.tree"), tree) ||
	    !stages_start(&s, -1, -1, err))
		return cli_failure();

	int status = stages_wait(&s);
	if (lseek(err, 0, SEEK_SET) == 0 && read_rest(err, MiB, &said))
		write_all(STDERR_FILENO, buf_str(&said));
	if (status == STATUS_OK)
		return retire(h, &r) ? STATUS_OK : cli_failure();
	say_kept(h, arena, buf_cstr(&said));
	return status;
}

int
review_discard(struct layer_head *h, struct arena *arena)
{
	struct receipt r;

	if (!head_lock(h))
		return cli_failure();
	if (!head_exists(h))
		return say_empty(h, arena);
	return (head_load(h, arena, &r) ? retire(h, &r) : head_drop(h)) ? STATUS_OK : cli_failure();
}
