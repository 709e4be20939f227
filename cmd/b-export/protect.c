/*
 * What an export must not touch: .git, whose hooks and configuration run on the host; and the
 * policy, the key and the state directory, which decide what the next run may do.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "cmd/b-export/export.h"
#include "common/base/path.h"

enum {
	LINKS_MAX = 40
};

static void
protect(struct protection *p, const struct transfer *t, const char *path)
{
	if (path_within(path, t->path) && !streq(path, t->path))
		json_push_text(p->paths, path + strlen(t->path) + !streq(t->path, "/"));
}

/* Protect where a path leads, and each link on the way, since changing one would redirect it. */
static void
protect_route(struct protection *p, const struct transfer *t, const char *path)
{
	char target[PATH_MAX];
	const char *here = "/";
	struct str rest, part;
	int links = 0;

	if (!path || !*path || (*path != '/' && !(here = getcwd(target, sizeof(target)))))
		return;
	here = arena_str(t->arena, str(here));
	for (rest = str(arena_printf(t->arena, "%s/", path));
	     str_cut(&rest, '/', &part) && links < LINKS_MAX;) {
		const char *next = path_clean(
		    t->arena, arena_printf(t->arena, "%s/%.*s", here, (int)part.n, part.p));

		if (!store_get_note(AT_FDCWD, next, target, sizeof(target))) {
			here = next;
			continue;
		}
		protect(p, t, next);
		rest = str(arena_printf(t->arena, "%s/%s", target, rest.p));
		here = *target == '/' ? "/" : here;
		links++;
	}
	protect(p, t, here);
}

void
protection_build(struct protection *p, const struct transfer *t, const struct json *record)
{
	const char *private[PRIVATE_PATHS_MAX];

	p->paths = json_new(t->arena, JSON_ARRAY);
	p->exceptions = json_at(record, "decision.grant.export.unprotect");
	for (size_t i = 0, n = private_paths(t->arena, private); i < n; i++)
		protect_route(p, t, private[i]);
	protect_route(p, t, json_to_name(t->arena, json_at(record, "decision.policy.path")));
	protect_route(p, t, getenv("BULKHEAD_POLICY"));
	protect_route(p, t, arena_printf(t->arena, "%s/.git", t->path));
}

/* Case is ignored, since the file system may ignore it. */
static bool
starts_with(const char *path, const char *prefix)
{
	size_t n = strlen(prefix);

	return strncasecmp(path, prefix, n) == 0 && (path[n] == '\0' || path[n] == '/');
}

bool
is_protected(const struct protection *p, const char *path)
{
	struct arena *arena = p->paths->arena;
	bool found = starts_with(path, ".git");

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		found = found || starts_with(slash + 1, ".git");
	for (size_t i = 0; i < p->paths->n; i++)
		found = found || starts_with(path, json_to_name(arena, json_item(p->paths, i)));
	for (size_t i = 0; found && i < json_count(p->exceptions); i++)
		found = !glob_covers(json_to_name(arena, json_item(p->exceptions, i)), path);
	return found;
}
