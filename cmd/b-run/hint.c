/* When a command is on the host but not in the cell, find the flags that would bring it in. */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/b-run/run.h"
#include "common/base/error.h"
#include "common/base/path.h"
#include "common/base/text.h"
#include "common/record/cell.h"
#include "common/record/program.h"

static const char *
find_on_host(struct arena *arena, const char *name)
{
	const char *path = getenv("PATH");
	struct str rest = str(arena_printf(arena, "%s:", path ? path : "")), dir;

	if (strchr(name, '/'))
		return *name == '/' && is_program(name) ? path_clean(arena, name) : NULL;
	while (str_cut(&rest, ':', &dir)) {
		const char *file = arena_printf(arena, "%.*s/%s", (int)dir.n, dir.p, name);

		if (*dir.p == '/' && is_program(file))
			return path_clean(arena, file);
	}
	return NULL;
}

/* A program in bin/ mostly needs the folders beside that; but some of those hold credentials. */
static const char *
toolchain_of(struct arena *arena, const char *program)
{
	static const char *const personal[] = { ".", ".local", ".cargo", "go" };
	const char *dir = path_clean(arena, arena_printf(arena, "%s/..", program));
	const char *above = path_clean(arena, arena_printf(arena, "%s/..", dir)),
	           *home = getenv("HOME");

	if (path_within(program, "/nix/store"))
		return "/nix/store";
	for (size_t i = 0; home && *home == '/' && i < LEN(personal); i++)
		if (streq(
		        above, path_clean(arena, arena_printf(arena, "%s/%s", home, personal[i]))))
			return dir;
	return streq(strrchr(dir, '/'), "/bin") && path_may_be_mounted(above) ? above : dir;
}

/* A package of npm's imports from each node_modules above it, so it needs the outermost. */
static const char *
modules_of(struct arena *arena, const char *program)
{
	const char *at = strstr(program, "/node_modules/");

	return at ? arena_printf(arena, "%.*s/node_modules", (int)(at - program), program) : NULL;
}

static void
add_flag(struct buf *out, const char *dir)
{
	if (path_within(dir, "/usr"))
		return;
	buf_puts(out, " --tool ");
	text_quote(out, str(dir));
}

void
hint_at_tool(struct arena *arena, const char *name)
{
	const char *program = name ? find_on_host(arena, name) : NULL, *home = getenv("HOME");
	AUTO_BUF struct buf flags = { 0 };
	char real[PATH_MAX];

	if (!program || !realpath(program, real))
		return;

	const char *dir = toolchain_of(arena, program);
	const char *slash = strrchr(dir, '/');
	const char *modules = modules_of(arena, program), *real_modules = modules_of(arena, real);
	if (modules && !streq(modules, dir))
		add_flag(&flags, modules);
	add_flag(&flags, dir);
	/* A version manager's shims run what lies beside their folder. */
	if (slash && slash != dir && streq(slash, "/shims"))
		add_flag(&flags, arena_str(arena, bytes(dir, (size_t)(slash - dir))));
	if (!path_within(real, modules ? modules : dir))
		add_flag(&flags, real_modules ? real_modules : toolchain_of(arena, real));
	const char *rustup = getenv("RUSTUP_HOME");
	if (home && is_program(arena_printf(arena, "%s/rustup", dir)))
		add_flag(&flags, rustup ? rustup : arena_printf(arena, "%s/.rustup", home));
	if (flags.n)
		say("%s is on the host, but not in the cell; add%s", program, buf_cstr(&flags));
}

void
hint_at_guest(struct arena *arena, const char *name)
{
	if (name && (!strchr(name, '/') || find_on_host(arena, name)))
		say("%s is not in the guest; add its package with \"b-vm build --include\"", name);
}
