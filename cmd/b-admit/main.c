#include <fcntl.h>

#include "cmd/b-admit/admit.h"
#include "cmd/b-admit/gc.h"
#include "common/base/cli.h"
#include "common/record/stage.h"
#include "common/walls/landlock.h"

static const struct flag flags[] = { QUIET_FLAG, { 0 } };

bool
admit_open(struct admit *a)
{
	const char *paths[PRIVATE_PATHS_MAX];
	AUTO_ARENA struct arena arena = { 0 };

	if (!store_open(&a->store) || !snapshots_open(&a->snapshots, &a->store) ||
	    (a->seen = state_dir(&a->store.state, "store/seen")) < 0)
		return false;
	for (size_t i = 0, n = private_paths(&arena, paths); i < n; i++)
		a->private_count += stat(paths[i], &a->private[a->private_count]) == 0;
	return true;
}

int
main(int argc UNUSED, char **argv)
{
	struct cli cli = {
		.tool = "b-admit",
		.usage = "usage: b-admit [flags]\n"
		         "       b-admit diff [flags] receipt [directory]\n"
		         "       b-admit gc [-n] [--size SIZE] [--grace SECONDS] [--caches]\n"
		         "       b-admit pin [-k KEY] [receipt ...]\n"
		         "       b-admit unpin nonce|receipt ...\n"
		         "Take an immutable snapshot of the workspace of each request on standard "
		         "input.",
		.tables = { flags },
	};
	struct admit a = { 0 };
	struct stage stage = {
		.step = STEP_ADMIT, .tool = &a, .work = lease_work, .filter.slow = true
	};

	if (streq(argv[1], "diff"))
		return diff_main(argv);
	if (streq(argv[1], "gc"))
		return gc_main(argv);
	if (streq(argv[1], "pin") || streq(argv[1], "unpin"))
		return pin_main(argv);
	cli_start(&cli, argv);
	while (cli_next(&cli))
		stage.filter.quiet = true;
	cli_no_operands(&cli);
	if (!admit_open(&a) || !stage_open(&stage, &a.store.state))
		return cli_failure();

	/* Any directory may be named as a workspace, but only the store is written. */
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
	AUTO_CLOSE int null = open("/dev/null", O_PATH | O_CLOEXEC); /* for a scanner */
	confine((struct place[]){ { root, MAY_READ | MAY_RUN },
	            { a.store.state.fd, MAY_EDIT | MAY_WHITEOUT }, { null, MAY_WRITE } },
	    3);
	return stage_run(&stage);
}
