/* The domains as a tree. */
#include <errno.h>

#include "cmd/b-domain/verbs.h"
#include "cmd/b-domain/view.h"
#include "common/base/dir.h"
#include "common/base/text.h"

/* The names from its root down to it, each before a space, which sorts below all their letters. */
static const char *
descent(const struct domains *all, struct arena *arena, const char *name)
{
	AUTO_ARENA struct arena scratch = { 0 };
	const char *line = "";
	struct domain d = { .parent = name };

	while (d.parent) {
		if (!domain_load(all->dir, &scratch, d.parent, &d))
			return arena_printf(arena, " %s ", name);
		line = arena_printf(&scratch, "%s %s", d.name, line);
	}
	return arena_printf(arena, " %s", line);
}

struct json *
tree_of(const struct domains *all, struct arena *arena, const char *top)
{
	AUTO_CLOSEDIR DIR *dir = dir_open(all->dir, ".");
	struct json *tree = json_new(arena, JSON_OBJECT);
	const char *part = top ? arena_printf(arena, " %s ", top) : "", *line;

	for (const char *name; dir && (name = dir_next(dir));)
		if (domain_name_ok(name) && domain_exists(all->dir, arena, name) &&
		    strstr(line = descent(all, arena, name), part))
			json_set_text(tree, line, name);
	if (dir && !errno)
		return tree;
	error_set_errno("%s/domains", all->state->path);
	return NULL;
}

static void
tell(struct buf *out, struct subject *s, int64_t top_depth, size_t waiting)
{
	enum {
		NAME_COLUMN = 20
	};
	const struct domain *d = &s->domain;
	termset labels = journal_labels(&s->journal, d);
	int indent = 2 * (int)(d->depth - top_depth), count = __builtin_popcount(d->capabilities);

	buf_printf(out, "%*s%-*s  %s  %2d %-12s  ", indent, "", NAME_COLUMN - indent, d->name,
	    json_get(s->journal.state, "frozen") ? "frozen" : "active", count,
	    count == 1 ? "capability" : "capabilities");
	if (d->hosts)
		buf_printf(out, "%zu host%s", d->hosts->n, plural((int64_t)d->hosts->n));
	else
		buf_puts(out, "any host");
	if (waiting)
		buf_printf(out, "  %zu waiting", waiting);
	if (labels)
		buf_printf(out, "  [%s]", terms_show(&s->arena, &label_terms, labels));
	buf_putc(out, '\n');
}

static bool
list_one(struct buf *out, struct subject *s, const char *name, int64_t top_depth, bool json)
{
	AUTO_INBOX struct inbox box = INBOX_CLOSED;
	struct json *view;

	if (!subject_load(s, name) || !(view = view_of(s, &box)))
		return false;
	if (json) {
		json_write(out, view);
		buf_putc(out, '\n');
	} else {
		tell(out, s, top_depth, box.n);
	}
	return true;
}

int
list_run(const struct call *c)
{
	AUTO_SUBJECT struct subject s = NO_SUBJECT;
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf out = { 0 };
	const struct json *tree;
	int64_t status = STATUS_OK;

	if (!subject_look(&s, c->operands[0]) || !(tree = tree_of(&s.all, &arena, c->operands[0])))
		return cli_failure();

	int64_t top_depth = s.domain.depth;
	for (size_t i = 0; i < tree->n; i++)
		if (!list_one(&out, &s, json_to_text(json_item(tree, i)), top_depth, c->json))
			status = max64(status, cli_failure());
	return (int)max64(status, cli_print(buf_str(&out)));
}
