#include <fcntl.h>
#include <sys/prctl.h>

#include "cmd/b-range/range.h"
#include "common/base/cli.h"
#include "common/record/stage.h"
#include "common/walls/landlock.h"

enum {
	FLAG_MIN = FLAG_LONG,
	FLAG_MAX,
	FLAG_TO,
	FLAG_AS
};

static const struct flag flags[] = {
	{ FLAG_MIN, "min", "N", "prove, or require, at least this (default with --max: 0)" },
	{ FLAG_MAX, "max", "N", "prove, or require, at most this" },
	{ FLAG_TO, "to", "KEY", "with open, for the holder of this public key alone" },
	{ FLAG_AS, "as", "FILE", "with verify, the private key that an opening is for" },
	TRUST_FLAG,
	QUIET_FLAG,
	{ 0 },
};

static const struct verb {
	const char *name;
	void (*work)(void *, struct record *);
	int flags[4]; /* that it takes, besides -q */
} verbs[] = {
	{ "commit", NULL, { 0 } },
	{ "prove", prove_work, { FLAG_MIN, FLAG_MAX, 'k' } },
	{ "open", open_work, { FLAG_TO, 'k' } },
	{ "verify", verify_work, { FLAG_MIN, FLAG_MAX, FLAG_AS, 'k' } },
};

static void
take_flag(struct ranger *g, const struct cli *cli)
{
	static struct trust auditor;
	int flag = cli->flag->id;

	if ((flag == FLAG_MIN && !(g->has_min = number_parse(str(cli->value), &g->bounds.min))) ||
	    (flag == FLAG_MAX && !(g->has_max = number_parse(str(cli->value), &g->bounds.max))))
		cli_misuse(cli, "--%s takes " A_NUMBER, cli->flag->name);
	if ((flag == 'k' || flag == FLAG_TO) &&
	    !trust_add_file(flag == 'k' ? &g->trust : &auditor, cli->value))
		cli_misuse(cli, "%s", error_text());
	if (flag == FLAG_TO && (auditor.n != 1 || !auditor.keys->known))
		cli_misuse(cli, "--to takes one public key");
	g->has_keys |= flag == 'k';
	g->auditor = flag == FLAG_TO ? &auditor.keys->key : g->auditor;
	g->identity = flag == FLAG_AS ? cli->value : g->identity;
}

static bool
takes(const struct verb *verb, int flag)
{
	for (size_t i = 0; i < LEN(verb->flags); i++)
		if (verb->flags[i] == flag)
			return true;
	return flag == 'q';
}

static int
commit_all(struct ranger *g, bool quiet)
{
	struct stage stage = { .step = STEP_RANGE, .tool = g, .work = commit_work };

	stage.filter.quiet = quiet;
	if (!store_open(&g->store) || !openings_open(g) || !stage_open(&stage, &g->store.state))
		return cli_failure();
	confine((struct place[]){ { g->store.blobs, MAY_READ }, { g->openings, MAY_EDIT } }, 2);
	return stage_run(&stage);
}

/* The openings' folder is made only when a line needs it, so until then the one above stays open.
 */
static void
give_up_files(bool uses_openings)
{
	AUTO_BUF struct buf path = { 0 };
	AUTO_CLOSE int dir = -1;
	char state[PATH_MAX], *slash;

	if (uses_openings && state_locate(state)) {
		buf_printf(&path, "%s%s/openings/", *state == '/' ? "" : "./", state);
		for (; dir < 0 && (slash = strrchr(path.p, '/')); *slash = '\0') {
			slash[1] = '\0';
			dir = open(path.p, O_PATH | O_CLOEXEC);
		}
	}
	confine_writes(&(struct place){ dir, MAY_EDIT }, 1);
}

int
main(int argc UNUSED, char **argv)
{
	struct cli cli = {
		.tool = "b-range",
		.usage = "usage: b-range commit\n"
		         "       b-range prove [--min N] [--max N] [file ...]\n"
		         "       b-range verify [--min N] [--max N] [--as FILE] [file ...]\n"
		         "       b-range open [--to KEY] [file ...]\n"
		         "Prove that a number is within bounds, without showing it.",
		.tables = { flags },
	};
	static struct ranger ranger = { .openings = -1 };
	struct filter filter = { .tool = &ranger, .documents = true };
	const struct verb *verb = NULL;

	prctl(PR_SET_DUMPABLE, 0);
	cli_start(&cli, argv);
	for (size_t i = 0; !verb && i < LEN(verbs); i++)
		verb = cli_verb(&cli, verbs[i].name) ? &verbs[i] : NULL;
	for (int flag; (flag = cli_next(&cli));) {
		if (verb && !takes(verb, flag))
			cli_misuse(&cli, "%s takes no --%s", verb->name, cli.flag->name);
		take_flag(&ranger, &cli);
		filter.quiet |= flag == 'q';
	}
	if (!verb)
		cli_misuse(&cli, "begin with commit, prove, verify or open");
	if (!verb->work) {
		cli_no_operands(&cli);
		return commit_all(&ranger, filter.quiet);
	}
	if (verb->work == prove_work && ranger.has_min && !ranger.has_max)
		cli_misuse(&cli, "--min needs --max");
	if (ranger.has_max && (verb->work == prove_work || ranger.bounds.min > ranger.bounds.max) &&
	    !bounds_check(ranger.bounds))
		cli_misuse(&cli, "%s", error_text());
	filter.work = verb->work;
	filter.commit = verb->work == verify_work ? verify_together : NULL;
	filter.slow = verb->work == prove_work;
	filter.files = cli.operands;
	give_up_files(verb->work != verify_work);
	return filter_run(&filter);
}
