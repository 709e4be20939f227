#include "common/record/program.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/record/cell.h"

bool
is_program(const char *path)
{
	struct stat st;

	return stat(path, &st) == 0 && S_ISREG(st.st_mode) && access(path, X_OK) == 0;
}

char *
program_find(struct arena *arena, const char *name)
{
	struct str rest = str(CELL_PATH ":"), dir;

	while (!strchr(name, '/') && str_cut(&rest, ':', &dir)) {
		char *path = arena_printf(arena, "%.*s/%s", (int)dir.n, dir.p, name);

		if (is_program(path))
			return path;
	}
	return arena_str(arena, str(name));
}
