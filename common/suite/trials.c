/*
 * From a ledger's leaves to a task's attempts. The first k that may have run are the ones that
 * count, and the first grade of each, so nothing is gained by killing or repeating either.
 */
#include <inttypes.h>

#include "common/base/error.h"
#include "common/base/path.h"
#include "common/receipt/receipt.h"
#include "common/record/cell.h"
#include "common/record/ending.h"
#include "common/suite/suite.h"
#include "common/suite/tests.h"

bool
may_have_run(const struct json *record)
{
	const struct json *started = json_at(record, "run.started");

	return json_get(record, "run") && (!started || json_is_true(started));
}

bool
stream_digest(const struct json *record, const char *name, struct digest *d)
{
	const struct json *stream = json_get(json_get(record, "run"), name),
	                  *cut = json_get(stream, "cut");

	return json_to_int(json_get(cut ? cut : stream, "bytes"), 0) > 0 &&
	    digest_parse(json_text_at(cut ? cut : stream, "sha256"), d);
}

static bool
settle(struct trial *t, enum outcome outcome, const char *reason)
{
	t->outcome = outcome;
	t->reason = reason ? reason : "no reason was given";
	return true;
}

static bool
equal(const struct json *a, const struct json *b)
{
	return a && b ? digest_eq(digest_of_json(a), digest_of_json(b)) : a == b;
}

/* Settle it unless the command ran, and ended in a way of its own. */
static bool
was_cut_short(struct trial *t, const struct json *record, const char *lost)
{
	const char *end = json_text_at(record, "run.end"), *status = json_text_at(record, "status");

	if (!record || streq(end, "lost") || streq(end, "cancelled"))
		return settle(t, OUTCOME_KILLED, lost);
	return (!may_have_run(record) || (!streq(status, "ok") && !streq(status, "failed"))) &&
	    settle(t, OUTCOME_ERROR, json_text_at(record, "reason"));
}

static bool
flag_is_planned(const struct json *planned, const char *flag)
{
	static const char *const of_tasks[] = { "--root", "--root-workspace", "--root-writable" };

	for (size_t i = 0; i < json_count(planned) + LEN(of_tasks); i++) {
		const char *word = i < LEN(of_tasks)
		    ? of_tasks[i]
		    : json_to_text(json_item(planned, i - LEN(of_tasks)));
		struct str rest = str(word ? word : "");

		if (flag && str_skip(&rest, flag) && (!*rest.p || *rest.p == '='))
			return true;
	}
	return false;
}

/* The stages can be run by hand, under a suite's names. */
static const char *
grant_flaw(
    const struct suite *s, const char *flags, const struct json *timeout, const struct json *record)
{
	const struct json *given = json_at(record, "decision.flags");

	if (!s)
		return NULL;
	if (!equal(json_get(s->plan, "policy"), json_at(record, "decision.policy.sha256")))
		return "the policy has changed since the plan was made";
	if (timeout && !equal(timeout, json_at(record, "decision.grant.cell.timeout_ms")))
		return "its timeout was not the task's";
	for (size_t i = 0; i < json_count(given); i++) {
		const char *flag = json_to_text(json_item(given, i));

		if (!(timeout && streq(flag, "--timeout")) &&
		    !flag_is_planned(json_get(s->plan, flags), flag))
			return "it had a flag that the plan has not";
	}
	return NULL;
}

static const char *
solve_flaw(const struct json *task, const struct json *solve)
{
	if (!equal(json_get(task, "solve"), json_at(solve, "request.argv")) ||
	    json_at(solve, "context.from") || json_at(solve, "context.grade") ||
	    json_at(solve, "context.replay") || json_at(solve, "request.dir") ||
	    json_at(solve, "request.cwd") || json_at(solve, "request.env") ||
	    json_to_int(json_at(task, "input.bytes"), 0) !=
	        json_to_int(json_at(solve, "run.stdin.bytes"), 0))
		return "the solver was not the plan's";
	if (json_get(task, "source") &&
	    !equal(json_get(task, "source"), json_at(solve, "inputs.source")))
		return "the workspace does not have the task's source";
	if (json_get(task, "image_sha256") &&
	    !equal(json_get(task, "image_sha256"), json_at(solve, "inputs.image.sha256")))
		return "the image does not have the task's image_sha256";
	return NULL;
}

static const char *
grade_flaw(const struct json *task, const struct trial *t)
{
	static const char *const planned[][2] = { { "grade", "request.argv" },
		{ "solution", "context.grade.solution" }, { "protect", "context.grade.protect" } };
	static const char *const solved[][2] = { { "inputs.root", "context.grade.inputs.root" },
		{ "run.outputs.root", "context.grade.outputs.root" },
		{ "inputs.image.root", "inputs.image.root" } };
	const struct json *grade = t->grade.record;
	bool fits =
	    streq(json_text_at(grade, "context.grade.receipt"), digest_hex(t->solve.receipt).s) &&
	    json_get(grade, "attempt") && !json_at(grade, "request.cwd") &&
	    !json_at(grade, "request.env");

	for (size_t i = 0; i < LEN(planned); i++)
		fits = fits && equal(json_get(task, planned[i][0]), json_at(grade, planned[i][1]));
	for (size_t i = 0; i < LEN(solved); i++)
		fits = fits &&
		    equal(json_at(t->solve.record, solved[i][0]), json_at(grade, solved[i][1]));
	if (!equal(json_get(task, "grader"), json_at(grade, "inputs.grade.grader")))
		return "the grader has changed since the plan was made";
	return fits ? NULL : "the grade was not the plan's, or not of this solution";
}

static bool
judge_tests(
    const struct evidence *e, struct arena *arena, const struct json *tests, struct trial *t)
{
	static const char *const streams[] = { "stdout", "stderr" };
	struct test_marks *marks = marks_new(arena, tests);
	AUTO_BUF struct buf log = { 0 };
	struct digest d;

	if (!marks)
		return settle(t, OUTCOME_ERROR, "the tests' format is unknown");
	for (size_t i = 0; i < LEN(streams); i++) {
		if (!stream_digest(t->grade.record, streams[i], &d))
			continue;
		if (json_get(json_get(json_get(t->grade.record, "run"), streams[i]), "salted"))
			return settle(t, OUTCOME_ERROR,
			    "the grade's output is private, so no bundle can show its tests");
		log.n = 0;
		if (!e->blob(e->source, d, &log))
			return settle(t, OUTCOME_ERROR, "the grade's output has been lost");
		marks_read(marks, buf_str(&log));
	}

	const char *flaw = marks_flaw(marks, json_to_int(json_at(t->grade.record, "run.exit"), -1));
	if (flaw &&
	    (json_at(t->grade.record, "run.stdout.cut") ||
	        json_at(t->grade.record, "run.stderr.cut")))
		flaw = arena_printf(arena, "%s; its output was cut at cell.stream_size", flaw);
	return flaw && settle(t, OUTCOME_FAILED, flaw);
}

static bool
judge_solve(const struct evidence *e, struct arena *arena, const struct json *task, struct trial *t)
{
	const struct json *solve = t->solve.record;

	if (was_cut_short(t, solve, "the solver was killed"))
		return true;

	const char *flaw = grant_flaw(e->suite, "flags", json_get(task, "timeout_ms"), solve);
	if (flaw || (flaw = solve_flaw(task, solve)))
		return settle(t, OUTCOME_ERROR, flaw);
	if (run_quarantine(arena, json_get(solve, "run")))
		return settle(t, OUTCOME_FAILED, "the solver touched a canary");
	return !json_at(solve, "run.outputs.tree") &&
	    settle(t, OUTCOME_FAILED, json_text_at(solve, "reason"));
}

static bool
judge_grade(const struct evidence *e, struct arena *arena, const struct json *task, struct trial *t)
{
	const struct json *grade = t->grade.record, *tests = json_get(task, "tests");

	if (was_cut_short(t, grade, "the grade was killed"))
		return true;

	const char *flaw =
	    grant_flaw(e->suite, "grade_flags", json_get(task, "grade_timeout_ms"), grade);
	if (flaw || (flaw = grade_flaw(task, t)))
		return settle(t, OUTCOME_ERROR, flaw);
	if (!streq(json_text_at(grade, "run.end"), "exit") || json_at(grade, "run.limit") ||
	    (!tests && !streq(json_text_at(grade, "status"), "ok")))
		return settle(t, OUTCOME_FAILED,
		    arena_printf(arena, "grade: %s", run_ending(arena, json_get(grade, "run"))));
	return tests && judge_tests(e, arena, tests, t);
}

/* If that is a file of the workspace, it was for the solver to make, or to leave alone. */
static bool
lacks_its_program(const struct json *grade)
{
	const char *end = json_text_at(grade, "run.end"),
	           *exe = json_text_at(grade, "decision.grant.exe");

	return (streq(end, "not-found") || streq(end, "not-executable")) && exe &&
	    path_within(exe, CELL_WORKSPACE);
}

void
trial_judge(const struct evidence *e, struct arena *arena, const struct json *task, struct trial *t)
{
	t->outcome = OUTCOME_PASSED;
	t->reason = NULL;
	t->awaits_grade = false;
	if (judge_solve(e, arena, task, t))
		return;
	if (may_have_run(t->grade.record)) {
		judge_grade(e, arena, task, t);
		return;
	}
	if (lacks_its_program(t->grade.record)) {
		settle(t, OUTCOME_FAILED, json_text_at(t->grade.record, "reason"));
		return;
	}
	t->awaits_grade = true;
	settle(t, OUTCOME_ERROR,
	    t->grade.record ? json_text_at(t->grade.record, "reason") : "it has not been graded");
}

static const struct task *
named(const struct evidence *e, struct arena *arena, const char *name)
{
	return e->history ? history_task(e->history, task_name_digest(arena, name)) : NULL;
}

static bool
fetch(const struct evidence *e, struct arena *arena, const struct attempt *a, struct step *step)
{
	*step = (struct step){ 0 };
	return a->ended < 0 || e->receipt(e->source, arena, a->ended, step);
}

static bool
find_grade(const struct evidence *e, struct arena *arena, const struct json *task, struct trial *t)
{
	const struct task *grades = named(e, arena, grade_name(arena, t->solve.record));

	for (size_t i = 0; grades && i < grades->n && t->awaits_grade; i++) {
		if (!fetch(e, arena, &grades->attempts[i], &t->grade))
			return false;
		trial_judge(e, arena, task, t);
		if (!t->grade.record) {
			t->awaits_grade = false;
			settle(t, OUTCOME_KILLED, "the grade was killed");
		}
	}
	return true;
}

/* Why an attempt can't stand for this suite's, whatever came of it; or NULL. */
static const char *
misfit(const struct evidence *e, const struct attempt *a, const struct json *solve)
{
	const struct json *plan = e->suite->plan;
	const char *git = json_text_at(solve, "inputs.git_sealed.mode");

	if (e->planned < 0 || attempt_index(a) < e->planned ||
	    (solve &&
	        !streq(json_text_at(solve, "context.meta.suite"), digest_hex(e->suite->digest).s)))
		return "it was made for another suite under the same challenge";
	if (a->began < 0)
		return "it was not logged before it ran";
	if (solve && json_text_at(plan, "git") && !streq(git, "commit") &&
	    !streq(git, json_text_at(plan, "git")))
		return "its repository was not sealed";
	return NULL;
}

static bool
same_start(const struct trials *all, const struct json *solve)
{
	for (const struct trial *t = all->list; solve && t < all->list + all->made; t++)
		if (t->solve.record)
			return equal(json_at(t->solve.record, "inputs.source"),
			           json_at(solve, "inputs.source")) &&
			    equal(json_at(t->solve.record, "inputs.image.root"),
			        json_at(solve, "inputs.image.root"));
	return true;
}

static bool
add_trial(const struct evidence *e, struct arena *arena, const struct json *task,
    const struct attempt *a, struct trials *all)
{
	struct trial t = { 0 };

	if (!fetch(e, arena, a, &t.solve))
		return false;
	if (t.solve.record && !may_have_run(t.solve.record))
		return true;
	if (all->made == e->suite->attempts) {
		all->extra++;
		return true;
	}
	all->foreign += e->planned < 0 || attempt_index(a) < e->planned;
	if (misfit(e, a, t.solve.record))
		settle(&t, OUTCOME_ERROR, misfit(e, a, t.solve.record));
	else if (!same_start(all, t.solve.record))
		settle(
		    &t, OUTCOME_ERROR, "the workspace has changed since the task's first attempt");
	else
		trial_judge(e, arena, task, &t);
	all->list[all->made] = t;
	return find_grade(e, arena, task, &all->list[all->made++]);
}

bool
trials_find(
    const struct evidence *e, struct arena *arena, const struct json *task, struct trials *all)
{
	const struct task *solves = named(e, arena, solve_name(arena, e->suite, task));
	bool has_solver = json_get(task, "solve");

	*all = (struct trials){ .list = arena_alloc(
		                    arena, (size_t)e->suite->attempts, sizeof(*all->list)) };
	for (size_t i = 0; has_solver && solves && i < solves->n; i++)
		if (!add_trial(e, arena, task, &solves->attempts[i], all))
			return false;
	for (int64_t i = all->made; i < e->suite->attempts; i++)
		settle(&all->list[i], has_solver ? OUTCOME_UNRUN : OUTCOME_FAILED,
		    !has_solver      ? "there is no prediction for it"
		        : e->history ? "it has not been run"
		                     : "its worker was not heard from");
	return true;
}
