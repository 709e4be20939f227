/* Run what is left of a suite, and publish its score. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "cmd/b-eval/pool.h"
#include "cmd/b-eval/progress.h"
#include "cmd/b-eval/publish.h"
#include "common/base/signals.h"
#include "common/base/text.h"

static const struct flag flags[] = {
	OUT_FLAG,
	{ 'k', "attempts", "N", "attempts at each task (default: 1)" },
	JOBS_FLAG,
	{ 'n', "no-run", NULL, "start nothing; only score what has been run" },
	{ FLAG_CHALLENGE, "challenge", "TEXT", "a leaderboard's challenge, logged beforehand" },
	{ FLAG_NAME, "name", "NAME", "the suite's name (default: a random one)" },
	{ FLAG_WORKERS, "workers", "FILE", "run only this ledger's share of the tasks" },
	{ FLAG_PREDICTIONS, "predictions", "FILE", "grade these patches, and run no solver" },
	IMAGES_FLAG,
	GRADE_TIMEOUT_FLAG,
	TEXT_FLAG,
	{ 'q', "quiet", NULL, "no progress, and no line for each attempt" },
	{ 0 },
};

struct runner {
	struct eval eval;
	struct pool pool;
	int64_t unjudged; /* this worker's attempts that are not run or in error */
};

struct job {
	const struct runner *runner;
	struct arena *arena;
	struct attempt_order order;
	struct trial trial;
};

static void
tell(const struct job *j)
{
	const struct trial *t = &j->trial;
	const struct json *left_out = json_at(t->grade.record, "inputs.grade.left_out"),
	                  *solve = t->solve.record;
	int64_t count = json_to_int(json_get(left_out, "count"), 0);
	AUTO_BUF struct buf line = { 0 };

	buf_puts(&line, json_text_at(j->order.task, "public.id"));
	if (j->runner->eval.attempts > 1 && may_have_run(solve))
		buf_printf(&line, " #%" PRId64, json_to_int(json_at(solve, "attempt.number"), 0));
	buf_printf(&line, ": %s%s%s",
	    t->outcome == OUTCOME_UNRUN ? "not run" : outcome_names[t->outcome],
	    t->reason ? ": " : "", t->reason ? t->reason : "");
	if (t->grade.record && json_text_at(solve, "reason"))
		buf_printf(&line, "; solver: %s", json_text_at(solve, "reason"));
	if (count)
		buf_printf(&line, "; left out: %s",
		    json_to_name(j->arena, json_item(json_get(left_out, "paths"), 0)));
	if (count > 1)
		buf_printf(&line, " and %" PRId64 " more", count - 1);
	pool_wipe(&j->runner->pool);
	say("%s", buf_cstr(&line));
}

static enum outcome
work(void *job)
{
	struct job *j = job;

	attempt_make(&j->runner->eval, j->arena, &j->order, &j->trial);
	if (!j->runner->eval.quiet || j->trial.outcome > OUTCOME_FAILED)
		tell(j);
	return j->trial.outcome;
}

/* The grade's receipt is the last of its files to be written. */
static bool
needs_job(const struct eval *e, struct arena *arena, const struct json *task, const struct trial *t)
{
	const char *folder = trial_folder(arena, json_text_at(task, "public.id"), t);

	return t->outcome == OUTCOME_UNRUN || t->awaits_grade ||
	    (t->grade.record &&
	        faccessat(e->out, arena_printf(arena, "%s/grade.receipt", folder), F_OK, 0) < 0);
}

static bool
survey(void *runner, struct arena *arena, const struct json *task, struct trials *trials)
{
	struct runner *r = runner;

	r->pool.total += r->eval.attempts;
	for (struct trial *t = trials->list; t < trials->list + r->eval.attempts; t++)
		if (!needs_job(&r->eval, arena, task, t))
			pool_count(&r->pool, t->outcome);
	if (!trials->foreign)
		return true;
	unlinkat(r->eval.out, SUITE_PLAN, 0);
	return fail(STATUS_REFUSED,
	    "%s has been attempted under this challenge already; resume that suite, or ask for a "
	    "new "
	    "challenge",
	    json_text_at(task, "public.id"));
}

static bool
start_jobs(void *runner, struct arena *arena, const struct json *task, struct trials *trials)
{
	struct runner *r = runner;
	const struct json *public = json_get(task, "public");
	struct job j = { r, arena,
		.order = { task, solve_name(arena, &r->eval.suite, public),
		    json_get(public, "solve"), json_get(task, "input"), NULL } };

	for (int64_t i = 0; i < r->eval.attempts; i++) {
		j.trial = trials->list[i];
		if (needs_job(&r->eval, arena, task, &j.trial) && !pool_add(&r->pool, work, &j))
			return false;
	}
	return true;
}

static bool
run_rest(struct runner *r, struct ledger *ledger, bool start)
{
	struct eval *e = &r->eval;
	AUTO_PROGRESS struct progress progress = { 0 };

	pool_start(&r->pool, e);

	bool ok = progress_open(&progress, e) && tasks_visit(e, &progress, survey, r) &&
	    (progress.evidence.planned >= 0 || ledger_notice(ledger, SUITE_NOTICE, e->suite.plan));
	if (ok && start && progress.evidence.planned >= 0 && !e->quiet)
		say("resuming the suite in %s: %" PRId64 " of %" PRId64 " attempt%s over",
		    e->out_path, r->pool.done_before, r->pool.total,
		    r->pool.total == 1 ? " is" : "s are");
	progress.skips_logs = true; /* a job judges its trial anew */
	ok = ok && (!start || tasks_visit(e, &progress, start_jobs, r));
	pool_finish(&r->pool);
	return ok;
}

static bool
prepare_evidence(void *runner, struct arena *arena, const struct json *task, struct trials *trials)
{
	struct runner *r = runner;

	for (struct trial *t = trials->list; t < trials->list + r->eval.attempts; t++) {
		r->unjudged += t->outcome == OUTCOME_UNRUN;
		if (t->grade.record)
			folder_restore(&r->eval,
			    trial_folder(arena, json_text_at(task, "public.id"), t), &t->grade);
	}
	return true;
}

static struct json *
ledger_command(struct arena *arena, const char *verb)
{
	struct json *words = json_new(arena, JSON_ARRAY);

	json_push_text(words, "b-ledger");
	json_push_text(words, verb);
	return words;
}

/* The witness has seen each attempt, but not yet the last receipts. */
static void
anchor(struct runner *r, const struct json *witness)
{
	struct json *words = ledger_command(&r->eval.arena, "anchor");
	AUTO_CLOSE int null = open("/dev/null", O_WRONLY | O_CLOEXEC);

	flag_add(words, "witness", json_text_at(witness, "witness_key"));
	if (json_get(witness, "witness_ca"))
		flag_add(words, "ca", json_to_name(words->arena, json_get(witness, "witness_ca")));
	json_push(words, json_get(witness, "witness"));
	if (tool_run(words, -1, null))
		return;
	say("the last receipts are not witnessed; run the same command again to mend that");
	r->unjudged++;
}

static bool
add_evidence(struct runner *r, struct publisher *p)
{
	struct eval *e = &r->eval;
	struct json *words = ledger_command(&e->arena, "bundle");
	AUTO_PROGRESS struct progress progress = { 0 };

	if (!progress_open(&progress, e) || (progress.receipts = out_temporary(e)) < 0)
		return false;
	progress.skips_logs = true;
	if (!tasks_visit(e, &progress, prepare_evidence, r))
		return false;
	if (progress.witness)
		anchor(r, progress.witness);
	json_push_text(words, "--allow-empty");
	json_push_text(words, "-");
	lseek(progress.receipts, 0, SEEK_SET);
	return publish_from_tool(p, e->worker, words, progress.receipts);
}

static struct json *
publish(struct runner *r)
{
	static struct publisher p;
	struct eval *e = &r->eval;
	AUTO_CLOSE int plan = openat(e->out, SUITE_PLAN, O_RDONLY | O_CLOEXEC);

	trust_own_key(&p.trust, &e->key);

	struct json *score = publish_start(&p, e) &&
	        publish_copy(
	            &p, SUITE_PLAN, plan, &(struct extent){ .size = INT64_MAX }, &p.file.plan) &&
	        add_evidence(r, &p)
	    ? publish_finish(&p)
	    : NULL;
	publish_close(&p);
	return score;
}

static const char *
plain_text(const struct cli *cli)
{
	if (!*cli->value || !utf8_valid(str(cli->value)))
		cli_misuse(cli, "--%s takes some text, in UTF-8", cli->flag->name);
	return cli->value;
}

static void
take_operands(struct eval *e, const struct cli *cli)
{
	if (cli->count == 0)
		cli_misuse(cli, "name the file of tasks");
	if (e->predictions && (cli->count > 1 || e->attempts > 1))
		cli_misuse(cli,
		    "--predictions gives each task one patch, so it takes no solver and no -k");
	if (e->workers && !e->name && !e->challenge)
		cli_misuse(cli, "workers must agree on their suite, so give --name or --challenge");
	e->tasks_path = cli->operands[0];
	e->out_path = e->out_path ? e->out_path : DEFAULT_OUT;
	e->solver = cli->count > 1 ? json_new(&e->arena, JSON_ARRAY) : NULL;
	for (int i = 1; i < cli->count; i++)
		json_push_text(e->solver, cli->operands[i]);
}

static int
run(struct runner *r, bool start, bool text)
{
	static struct ledger ledger;
	struct eval *e = &r->eval;
	bool ok = eval_open(e) && out_open(e) && ledger_open(&ledger, &e->store.state) &&
	    plan_make(e, &ledger) && run_rest(r, &ledger, start);

	if (!ok && e->out_is_new && e->out_real && faccessat(e->out, SUITE_PLAN, F_OK, 0) < 0)
		out_remove(e);
	if (signal_caught()) {
		say("stopped; the same command resumes, and with -n scores what there is");
		signal_die(signal_caught());
	}

	const struct json *score = ok ? publish(r) : NULL;
	if (!score)
		return cli_failure();
	r->unjudged += json_to_int(json_at(score, "outcomes.error"), 0);
	return (int)max64(
	    score_print(e, score, text), start && r->unjudged ? STATUS_ERROR : STATUS_OK);
}

int
run_main(char **argv)
{
	struct cli cli = {
		.usage = "usage: b-eval [flags] tasks [[--] solver [argument ...]]\n"
		         "       b-eval check | probe | worker | merge ...\n"
		         "Solve each task in one cell, grade it in another, and sign the score.\n"
		         "The verbs have their own --help.",
		.tables = { flags },
		.command_follows = true,
		.operands_first = 1,
	};
	static struct runner r;
	struct eval *e = &r.eval;
	bool start = true, text = false;

	eval_start(e, &cli, argv);
	cli_verb(&cli, "run");
	for (int flag; (flag = cli_next(&cli));) {
		if (flag == 'k')
			e->attempts = cli_number(&cli, 1, SUITE_ATTEMPTS_MAX);
		else if (flag == FLAG_CHALLENGE || flag == FLAG_NAME)
			*(flag == FLAG_NAME ? &e->name : &e->challenge) = plain_text(&cli);
		else if (flag == FLAG_WORKERS || flag == FLAG_PREDICTIONS)
			*(flag == FLAG_WORKERS ? &e->workers : &e->predictions) = cli.value;
		else
			eval_flag(e, &cli);
		start &= flag != 'n';
		text |= flag == FLAG_TEXT;
	}
	take_operands(e, &cli);
	return run(&r, start, text);
}
