/* b-vm build: check the arguments, and hand them to build.sh. */
#include <unistd.h>

#include "cmd/b-vm/vm.h"
#include "common/deployment/roots.h"

enum {
	FLAG_ACCEL = FLAG_LONG,
	FLAG_INCLUDE,
	FLAG_WORKSPACE,
	FIXED_WORDS = 7
};

static const struct flag flags[] = {
	{ FLAG_WORKSPACE, "workspace", "ROOT", "approve the workspaces beneath this folder" },
	{ FLAG_INCLUDE, "include", "PACKAGE,...", "put these Debian packages in the guest too" },
	{ FLAG_ACCEL, "accel", "kvm|tcg", "tcg is slow emulation, and no wall (default: kvm)" },
	{ 0 },
};

static const char script[] = {
#include "build-guest.inc"
	0
};

static const char *
absolute(struct arena *arena, const char *path)
{
	char cwd[PATH_MAX];

	return *path == '/' || !getcwd(cwd, sizeof(cwd)) ? path
	                                                 : arena_printf(arena, "%s/%s", cwd, path);
}

int
build_guest(struct cli *cli)
{
	static struct arena arena;
	static const char *words[FIXED_WORDS + DEPLOYMENT_ROOTS_MAX + 1];
	const char *accel = "kvm", *packages = "", **roots = words + FIXED_WORDS;
	size_t count = 0;

	cli->verb = "build";
	cli->usage = "usage: b-vm build [flags] directory\n"
	             "Build a guest from Debian's packages, and write its deployment file.";
	cli->tables[0] = flags;
	cli->tables[1] = NULL;
	for (int flag; (flag = cli_next(cli));) {
		if (flag == FLAG_WORKSPACE && count == DEPLOYMENT_ROOTS_MAX)
			cli_misuse(cli, "there can be at most %d roots", DEPLOYMENT_ROOTS_MAX);
		if (flag == FLAG_WORKSPACE)
			roots[count++] = absolute(&arena, cli->value);
		if (flag == FLAG_INCLUDE)
			packages = arena_printf(
			    &arena, "%s%s%s", packages, *packages ? "," : "", cli->value);
		accel = flag == FLAG_ACCEL ? cli->value : accel;
	}
	if (cli->count != 1)
		cli_misuse(cli, "name one directory, for the guest's files");
	if (count == 0)
		cli_misuse(cli, "say with --workspace where the projects are that it may run");
	if (!streq(accel, "kvm") && !streq(accel, "tcg"))
		cli_misuse(cli, "--accel takes kvm or tcg");

	struct deployment planned = { .workspaces = roots, .workspace_count = count };
	const char *dir = absolute(&arena, cli->operands[0]);
	if (!deployment_roots_check(&arena, roots, count) ||
	    !deployment_outside(&arena, &planned, dir))
		return cli_failure();
	memcpy(words, (const char *[]){ "sh", "-c", script, "b-vm", dir, accel, packages },
	    FIXED_WORDS * sizeof(*words));
	execv("/bin/sh", (char *const *)words);
	error_set_errno("/bin/sh");
	return cli_failure();
}
