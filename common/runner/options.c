/* The flags that every runner takes. */
#include <fcntl.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/runner/runner.h"

const struct flag runner_flags[] = {
	{ 'j', "jobs", "N", "run up to N cells at once; records keep their order" },
	{ FLAG_STDIO, "stdio", "I,O,E", "also connect the command to these descriptors" },
	{ 't', "terminal", NULL, "with --stdio, give the command a private terminal" },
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

void
runner_take_flag(struct runner *r, struct filter *filter, const struct cli *cli)
{
	int flag = cli->flag->id;

	if (flag == 'j')
		filter->jobs = (unsigned)cli_number(cli, 1, JOBS_MAX);
	else if (flag == FLAG_STDIO)
		take_stdio(cli, r->live);
	r->terminal |= flag == 't';
	filter->quiet |= flag == 'q';
}

void
runner_check_flags(const struct runner *r, const struct filter *filter, const struct cli *cli)
{
	if (filter->jobs > 1 && r->live[0] >= 0)
		cli_misuse(cli,
		    "several jobs can't share one --stdio; read their output with b-export "
		    "--stdout");
	if (r->terminal && r->live[0] < 0)
		cli_misuse(cli, "--terminal needs --stdio");
}
