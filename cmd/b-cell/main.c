#include <fcntl.h>
#include <unistd.h>

#include "cmd/b-cell/runner.h"
#include "common/base/cli.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/record/stage.h"

enum {
	FLAG_STDIO = FLAG_LONG,
	FLAG_JSON
};

static const struct flag flags[] = {
	{ 'j', "jobs", "N", "run up to N cells at once; records keep their order" },
	{ FLAG_STDIO, "stdio", "I,O,E", "also connect the command to these descriptors" },
	{ 't', "terminal", NULL, "with --stdio, give the command a private terminal" },
	{ FLAG_JSON, "json", NULL, "with check, print JSON" },
	QUIET_FLAG,
	{ 0 },
};

static void
take_stdio(const struct cli *cli, int live[3])
{
	AUTO_BUF struct buf text = { 0 };
	struct str rest, word;
	int64_t fd;

	buf_printf(&text, "%s,", cli->value);
	rest = buf_str(&text);
	for (int i = 0; i < 3; i++) {
		if (!str_cut(&rest, ',', &word) || !text_to_int(word, &fd) || fd > INT_MAX ||
		    (i == 2 && rest.n))
			cli_misuse(cli, "--stdio takes three descriptors, such as 3,4,5");
		if (fd < STDERR_FILENO)
			cli_misuse(
			    cli, "--stdio: descriptors 0 and 1 carry the records; use others");
		if (fcntl(live[i] = (int)fd, F_GETFD) < 0)
			cli_misuse(cli, "--stdio: descriptor %d is not open", live[i]);
	}
}

int
main(int argc UNUSED, char **argv)
{
	struct cli cli = {
		.tool = "b-cell",
		.usage = "usage: b-cell [flags]\n"
		         "       b-cell check [--json]\n"
		         "Run each permitted request on standard input between kernel walls, and "
		         "observe it.",
		.tables = { flags },
	};
	static struct runner runner = { .live = { -1, -1, -1 } };
	struct stage stage = { .step = STEP_RUN,
		.tool = &runner,
		.work = runner_work,
		.finish = runner_finish,
		.filter.slow = true };

	bool as_json = false;

	cli_start(&cli, argv);
	bool checking = cli_verb(&cli, "check");
	for (int flag; (flag = cli_next(&cli));) {
		if (flag == 'j')
			stage.filter.jobs = (unsigned)cli_number(&cli, 1, JOBS_MAX);
		else if (flag == FLAG_STDIO)
			take_stdio(&cli, runner.live);
		runner.terminal |= flag == 't';
		as_json |= flag == FLAG_JSON;
		stage.filter.quiet |= flag == 'q';
	}
	cli_no_operands(&cli);
	if (stage.filter.jobs > 1 && runner.live[0] >= 0)
		cli_misuse(&cli,
		    "several jobs can't share one --stdio; read their output with b-export "
		    "--stdout");
	if (runner.terminal && runner.live[0] < 0)
		cli_misuse(&cli, "--terminal needs --stdio");
	if (as_json && !checking)
		cli_misuse(&cli, "--json goes with check");
	if (checking)
		return runner_open(&runner) ? check_host(&runner, as_json) : cli_failure();
	if (!runner_open(&runner) || !stage_open(&stage, &runner.store.state) || !signals_catch())
		return cli_failure();
	if (stage.filter.jobs <= 1)
		runner_anticipate(&runner, (struct shape){ .network = false, .uid = CELL_UID });
	return stage_run(&stage);
}
