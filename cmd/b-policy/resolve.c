/*
 * Which file a name means in the cell. The cell's system directories are the host's, so a bare
 * name can be looked up here. The workspace is never searched, nor looked at.
 */
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cmd/b-policy/policy.h"
#include "common/base/path.h"
#include "common/record/cell.h"

static const char *
join(struct arena *arena, const char *dir, const char *name)
{
	char *path = arena_alloc(arena, 1, strlen(dir) + strlen(name) + 2);

	stpcpy(stpcpy(stpcpy(path, dir), "/"), name);
	return path;
}

/* An image's directories can't be seen from here, so the runner looks in those. */
void
view_build(struct arena *arena, const struct json *tools, bool has_image, struct view *v)
{
	AUTO_BUF struct buf path = { 0 };
	struct str rest = str(has_image ? "" : CELL_PATH ":"), dir;
	char real[PATH_MAX];
	struct stat st;

	*v = (struct view){ .directories =
		                arena_alloc(arena, tools->n + rest.n, sizeof(*v->directories)) };
	for (size_t i = 0; i < tools->n; i++) {
		const char *tool = json_to_name(arena, json_item(tools, i)),
		           *bin = join(arena, tool, "bin");

		tool = stat(bin, &st) == 0 && S_ISDIR(st.st_mode) ? bin : tool;
		v->directories[v->count++] = (struct directory){ tool, tool };
	}
	while (str_cut(&rest, ':', &dir)) {
		const char *written = arena_str(arena, dir);

		v->directories[v->count++] = (struct directory){ written,
			realpath(written, real) ? arena_str(arena, str(real)) : written };
	}
	for (size_t i = 0; i < v->count; i++)
		buf_printf(&path, "%s%s", i ? ":" : "", v->directories[i].written);
	v->path = arena_str(arena, buf_str(&path));
}

static const char *
search(struct arena *arena, const struct view *v, const char *name)
{
	struct stat st;

	for (size_t i = 0; i < v->count; i++) {
		const char *path = join(arena, v->directories[i].real, name);

		if (stat(path, &st) == 0 && S_ISREG(st.st_mode) && (st.st_mode & 0111))
			return path;
	}
	return name;
}

const char *
resolve(struct arena *arena, const struct view *v, const char *name, const char *cwd,
    const char *host_workspace)
{
	if (!strchr(name, '/'))
		return search(arena, v, name);

	const char *path = path_clean(
	    arena, *name == '/' ? name : join(arena, join(arena, CELL_WORKSPACE, cwd), name));
	const char *slash = strrchr(path, '/'),
	           *elsewhere = v->workspace ? v->workspace : host_workspace;

	for (size_t i = 0; i < v->count; i++)
		if (str_eq(bytes(path, (size_t)(slash - path)), str(v->directories[i].written)))
			return join(arena, v->directories[i].real, slash + 1);
	if (*name == '/' && elsewhere && path_may_be_mounted(elsewhere) &&
	    path_within(path, elsewhere))
		return arena_printf(arena, CELL_WORKSPACE "%s", path + strlen(elsewhere));
	return path;
}
