#include "cmd/b-cell/local.h"
#include "common/base/signals.h"
#include "common/record/stage.h"

enum {
	FLAG_JSON = FLAG_VENUE
};

static const struct flag flags[] = {
	{ FLAG_JSON, "json", NULL, "with check, print JSON" },
	{ 0 },
};

int
main(int argc UNUSED, char **argv)
{
	struct cli cli = {
		.tool = "b-cell",
		.usage = "usage: b-cell [flags]\n"
		         "       b-cell check [--json]\n"
		         "Run each permitted request on standard input between kernel walls, and "
		         "observe it.",
		.tables = { runner_flags, flags },
	};
	static struct local local = { .runner.live = { -1, -1, -1 } };
	struct stage stage = { .step = STEP_RUN,
		.tool = &local,
		.work = runner_work,
		.finish = local_finish,
		.filter.slow = true };
	bool as_json = false;

	cli_start(&cli, argv);
	bool checking = cli_verb(&cli, "check");
	for (int flag; (flag = cli_next(&cli));) {
		runner_take_flag(&local.runner, &stage.filter, &cli);
		as_json |= flag == FLAG_JSON;
	}
	cli_no_operands(&cli);
	runner_check_flags(&local.runner, &stage.filter, &cli);
	if (as_json && !checking)
		cli_misuse(&cli, "--json goes with check");
	if (checking)
		return local_open(&local) ? check_host(&local, as_json) : cli_failure();
	if (!local_open(&local) || !stage_open(&stage, &local.runner.store.state) ||
	    !signals_catch())
		return cli_failure();
	if (stage.filter.jobs <= 1)
		local_anticipate(&local, (struct shape){ .network = false, .uid = CELL_UID });
	return stage_run(&stage);
}
