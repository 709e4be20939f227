/*
 * Git must find its directory inside the snapshot. So a .git file that can be believed is
 * replaced by a directory, which holds what an ordinary clone's would.
 */
#include "cmd/b-admit/source.h"

#include <fcntl.h>

#include "cmd/b-admit/progress.h"
#include "common/base/dir.h"

struct choice {
	const struct budget *budget;
	const char *prefix;
	bool (*wanted)(const char *path);
};

static bool
skip(const void *choice, const char *path)
{
	const struct choice *c = choice;
	AUTO_BUF struct buf whole = { 0 };

	buf_printf(&whole, "%s/%s", c->prefix, path);
	return !c->wanted(path) || budget_excludes(c->budget, buf_cstr(&whole));
}

/* Is the path taken, or beneath something that is not a directory? */
static bool
clashes(const struct manifest *m, const char *path)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		const struct entry *above = manifest_find(m, bytes(path, (size_t)(slash - path)));

		if (above && above->type != ENTRY_DIRECTORY)
			return true;
	}
	return manifest_find(m, str(path));
}

/* Take over `dir`, list it into `found`, and add all that does not clash with `taken`. */
static bool
graft(struct source *s, int dir, const struct choice *c, const struct manifest *taken,
    struct manifest *found)
{
	AUTO_BUF struct buf path = { 0 };
	struct walk how = s->how;

	s->grafts[s->n++] = (struct graft){ dir, strlen(c->prefix) + 1 };
	how.budget.exclude = NULL;
	how.skip = skip;
	how.context = c;
	if (!tree_walk(dir, &how, found))
		return fail_wrap(error_status(), "%s", c->prefix);
	manifest_sort(found);
	for (size_t i = 0; i < found->n; i++) {
		struct entry e = found->entries[i];

		if (clashes(taken, e.path))
			continue;
		path.n = 0;
		buf_printf(&path, "%s/%s", c->prefix, e.path);
		e.path = buf_cstr(&path);
		e.graft = (unsigned char)(s->n - 1);
		manifest_add(&s->tree, &e);
	}
	return true;
}

static bool
is_pointer(const struct entry *e)
{
	const char *slash = entry_is_file(e) ? strrchr(e->path, '/') : NULL;

	return entry_is_file(e) && !e->graft && streq(slash ? slash + 1 : e->path, ".git");
}

static bool
is_beneath(int inner, int outer)
{
	struct stat st;

	return fstat(outer, &st) < 0 || dir_is_within(inner, &st);
}

/* Below the top only submodules are followed: each worktree would bring a whole repository. */
static bool
follow(struct source *s, const struct admit *a, size_t index, const char *top_path)
{
	const char *pointer = s->tree.entries[index].path, *name;
	AUTO_CLOSE int dir = open_parent(s->grafts[0].fd, pointer, &name);
	const char *path =
	    arena_printf(s->arena, "%s/%.*s", top_path, (int)(name - pointer), pointer);
	AUTO_MANIFEST struct manifest none = { 0 }, common = { 0 }, private = { 0 };
	struct gitdir g;

	if (!budget_in_time(&s->how.budget, pointer))
		return false;
	if (dir < 0 || s->n + 2 > GRAFTS_MAX || !gitdir_follow(s->arena, dir, path, &g))
		return true;

	AUTO_CLOSE int own = g.own, shared = g.shared;
	if (within_private(a, own) || (shared >= 0 && name != pointer))
		return true;
	/* Grafting a part of the workspace would bring its excluded files in under other names. */
	if (is_beneath(own, s->grafts[0].fd) || is_beneath(s->grafts[0].fd, own))
		return true;
	if ((shared >= 0 &&
	        !graft(s, take_fd(&shared),
	            &(struct choice){ &s->how.budget, pointer, gitdir_shares }, &none, &common)) ||
	    !graft(s, take_fd(&own), &(struct choice){ &s->how.budget, pointer, gitdir_keeps },
	        &common, &private))
		return false;
	s->tree.entries[index] =
	    (struct entry){ .path = pointer, .type = ENTRY_DIRECTORY, .mtime = private.mtime };
	s->gitdir = name == pointer ? g.path : s->gitdir;
	return manifest_within(&s->tree, &s->how.budget);
}

/* An ordinary clone's submodules point into its own .git, and need nothing done. */
static bool
follow_all(struct source *s, const struct admit *a, const char *path)
{
	size_t own = s->tree.n;

	for (size_t i = 0; i < own && !strchr(s->tree.entries[i].path, '/'); i++)
		if (is_pointer(&s->tree.entries[i]) && !follow(s, a, i, path))
			return false;
	for (size_t i = 0; s->gitdir && i < own; i++)
		if (is_pointer(&s->tree.entries[i]) && !follow(s, a, i, path))
			return false;
	return true;
}

bool
source_list(struct source *s, const struct admit *a, struct arena *arena,
    const struct budget *budget, int top, const char *path)
{
	s->arena = arena;
	s->how = (struct walk){
		.budget = *budget,
		.omit = a->private,
		.omit_count = a->private_count,
		.tell = progress_add,
	};
	s->grafts[s->n++] = (struct graft){ top, 0 };
	progress_phase("listing", 0);
	return tree_walk(top, &s->how, &s->tree) && follow_all(s, a, path);
}

void
source_free(struct source *s)
{
	while (s->n > 1)
		close_fd(&s->grafts[--s->n].fd);
	manifest_free(&s->tree);
}

int
source_open(const struct source *s, const struct entry *e, struct stat *st, int64_t *size)
{
	const struct graft *g = &s->grafts[e->graft];
	AUTO_CLOSE int fd = entry_open(g->fd, e->path + g->prefix, st);

	if (fd < 0)
		return -1;
	*size = st->st_size;
	return !e->graft || gitdir_adapt(e->path + g->prefix, &fd, size) ? take_fd(&fd) : -1;
}

bool
source_read_link(const struct source *s, const struct entry *e, char target[PATH_MAX])
{
	const struct graft *g = &s->grafts[e->graft];

	return entry_read_link(g->fd, e->path + g->prefix, target);
}
