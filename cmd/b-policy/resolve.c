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

/* The directories of the cell's PATH. Where /bin is a link to /usr/bin, both have one name. */
struct directory {
	const char *written, *real;
};

static const struct directory *
directories(void)
{
	static struct directory list[8];
	static struct arena arena;
	struct str rest = str(CELL_PATH ":"), dir;
	char real[PATH_MAX];

	for (size_t i = 0; !list[i].written && str_cut(&rest, ':', &dir); i++) {
		list[i].written = arena_str(&arena, dir);
		list[i].real = realpath(list[i].written, real) ? arena_str(&arena, str(real))
		                                               : list[i].written;
	}
	return list;
}

static const char *
join(struct arena *arena, const char *dir, const char *name)
{
	char *path = arena_alloc(arena, 1, strlen(dir) + strlen(name) + 2);

	stpcpy(stpcpy(stpcpy(path, dir), "/"), name);
	return path;
}

static const char *
search(struct arena *arena, const char *name)
{
	struct stat st;

	for (const struct directory *d = directories(); d->written; d++) {
		const char *path = join(arena, d->real, name);

		if (stat(path, &st) == 0 && S_ISREG(st.st_mode) && (st.st_mode & 0111))
			return path;
	}
	return name;
}

const char *
resolve(struct arena *arena, const char *name, const char *cwd)
{
	if (!strchr(name, '/'))
		return search(arena, name);

	const char *path = path_clean(
	    arena, *name == '/' ? name : join(arena, join(arena, CELL_WORKSPACE, cwd), name));
	const char *slash = strrchr(path, '/');

	for (const struct directory *d = directories(); d->written; d++)
		if (str_eq(bytes(path, (size_t)(slash - path)), str(d->written)))
			return join(arena, d->real, slash + 1);
	return path;
}
