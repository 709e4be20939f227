/* One record: spend its permit, build its cell, check the cell, run it, and say what happened. */
#include "cmd/b-cell/runner.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/b-cell/relay.h"
#include "common/base/signals.h"
#include "common/record/permit.h"

struct run {
	struct runner *runner;
	struct record *record;
	struct json *section;
	int spent;

	struct grant grant;
	struct plan plan;
	struct workspace workspace;
	struct relay relay;
	struct cell cell;
};

bool
runner_open(struct runner *r)
{
	if (!store_open(&r->store) || !snapshots_open(&r->snapshots, &r->store))
		return false;
	r->scratch.fd = -1;
	plan_for_host(&r->arena, &r->host);
	r->system = system_describe(&r->arena, &r->host);
	return true;
}

/* The kernel takes a while to tear a cell down, and we don't wait for that while there is work. */
void
runner_tidy(void *runner, bool last)
{
	struct runner *r = runner;

	scratch_drop(r->store.tmp, &r->scratch);
	while (waitpid(-1, NULL, last ? 0 : WNOHANG) > 0)
		continue;
}

static bool
try_cell(struct run *run, bool copy)
{
	struct cell *c = &run->cell;

	cell_kill(c);
	close_fd(&c->channel);
	memcpy(c->streams, run->relay.theirs, sizeof(c->streams));
	/* The disk works on the permit while the kernel works on the cell. */
	return workspace_prepare(run->runner, run->record->arena, copy, &run->workspace) &&
	    (fchdir(run->runner->store.state.fd) == 0 || fail_errno("state directory")) &&
	    cell_start(c) && permit_sync(run->spent) && cell_await_ready(c);
}

static bool
build_cell(struct run *run)
{
	struct runner *runner = run->runner;
	struct json *isolation = json_new(run->record->arena, JSON_OBJECT);
	bool copy = run->grant.copy || runner->no_overlay, ready = try_cell(run, copy);

	if (!ready && !copy && run->cell.no_overlay) {
		runner->no_overlay = true;
		ready = try_cell(run, true);
	}
	if (ready && cell_observe(&run->cell, isolation)) {
		json_set(run->section, "isolation", isolation);
		return true;
	}
	if (error_status() == STATUS_UNSEALED) {
		json_set_text(run->section, "end", "unsealed");
		json_set_text(run->section, "wall", wall_names[run->cell.missing]);
	}
	return false;
}

static bool
cant_execute(struct run *run, int cause, bool exists)
{
	const char *exe = run->grant.exe;
	bool absent = cause == ENOENT || cause == ENOTDIR;

	json_set_text(run->section, "end", absent ? "not-found" : "not-executable");
	if (*exe != '/')
		return fail(STATUS_FAILED,
		    "%s: not found on the cell's PATH; for a file of the workspace write ./%s", exe,
		    exe);
	if (absent && exists)
		return fail(STATUS_FAILED,
		    "%s: its interpreter is not in the cell; check its #! line, and that for CRLF",
		    exe);
	return fail(
	    STATUS_FAILED, "%s: %s", exe, absent ? "no such file in the cell" : strerror(cause));
}

/* Say how it ended, and fail unless that was well. */
static bool
judge(struct run *run)
{
	const struct relay *relay = &run->relay;
	const struct json *missing =
	    json_item(json_at(run->section, "outputs.declared.missing"), 0);
	int status = relay->end.value;
	bool timed_out = relay->end.kind == REPORT_TIMED_OUT;
	const char *how = WIFEXITED(status) ? "exit" : "signal";

	json_set_int(run->section, how, WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	json_set_text(run->section, "end",
	    timed_out                 ? "timeout"
	        : relay->cancelled_by ? "cancelled"
	                              : how);
	if (timed_out)
		return fail(STATUS_FAILED,
		    "timed out after %g s; --timeout or cell.timeout gives it longer",
		    (double)run->grant.timeout_ms / 1000);
	if (relay->cancelled_by)
		return fail(STATUS_FAILED, "cancelled by signal %d", relay->cancelled_by);
	if (!WIFEXITED(status))
		return fail(STATUS_FAILED, "killed by signal %d (%s)", WTERMSIG(status),
		    strsignal(WTERMSIG(status)));
	if (WEXITSTATUS(status) != 0)
		return fail(STATUS_FAILED, "exit status %d", WEXITSTATUS(status));
	if (missing)
		return fail(STATUS_FAILED,
		    "the output %s is missing; --out names a path from the top of the workspace",
		    json_to_name(run->record->arena, missing));
	return true;
}

static bool
store_results(struct run *run)
{
	const struct store *store = &run->runner->store;
	const struct json *record = run->record->json, *input = json_at(record, "request.stdin");
	struct unsynced unsynced = { .n = 0 };

	if (input)
		json_set(run->section, "stdin", json_copy(run->record->arena, input));

	bool streams = relay_finish(&run->relay, store, &unsynced, run->section);
	return outputs_collect(run->runner, &run->workspace,
	           json_at(record, "decision.grant.export.out"), &unsynced, run->section) &&
	    streams && unsynced_sync(store, &unsynced);
}

static bool
execute(struct run *run)
{
	struct json *section = run->section;
	struct digest exe;

	if (*run->grant.exe != '/' || !exe_hash(run->runner, &run->cell, &exe))
		return cant_execute(run, *run->grant.exe == '/' ? errno : ENOENT, false);
	if (signal_caught())
		return fail(STATUS_FAILED, "cancelled: never started");

	bool reported = relay_run(&run->relay, &run->cell);
	if (reported)
		run->cell.init = 0; /* it is on its way out */
	if (run->relay.exec_errno)
		return cant_execute(run, run->relay.exec_errno, true);

	json_set_bool(section, "started", true);
	json_set_int(section, "wall_ms", run->relay.wall_ms);
	json_set_text(json_set_new(section, "exe", JSON_OBJECT), "path", run->grant.exe);
	json_set_digest(json_get(section, "exe"), "sha256", exe);
	json_set(section, "system", run->runner->system);
	json_set_text(json_set_new(section, "egress", JSON_OBJECT), "mode",
	    run->grant.network ? "host" : "none");
	json_set_new(section, "labels", JSON_ARRAY);
	json_set_text(section, "end", "lost");
	if (!reported)
		record_fail(run->record);
	if (!store_results(run))
		record_fail(run->record);
	return reported && judge(run);
}

bool
runner_work(void *runner, struct record *r)
{
	struct run run = { .runner = runner, .record = r };
	const struct store *store = &run.runner->store;
	AUTO_CLOSE int spent = run.spent = permit_spend(&store->state, r);

	if (spent < 0 || !grant_read(store, r, &run.grant))
		return false;
	plan_for_run(r->arena, &run.runner->host, &run.grant,
	    json_to_name(r->arena, json_at(r->json, "context.workspace")), &run.plan);
	run.cell = (struct cell){ .grant = &run.grant,
		.plan = &run.plan,
		.layers = &run.workspace.layers,
		.nonce = json_text_at(r->json, "context.nonce"),
		.channel = -1 };
	run.section = json_set_new(r->json, "run", JSON_OBJECT);
	json_set_bool(run.section, "started", false);
	json_set_text(run.section, "end", "unstarted");

	bool ok = workspace_open(runner, r, &run.workspace) &&
	    scratch_new(store->tmp, &run.runner->scratch);
	if (ok) {
		ok = relay_open(&run.relay, run.runner->live, &run.grant, run.runner->scratch.fd) &&
		    build_cell(&run) && execute(&run);
		cell_kill(&run.cell);
		close_fd(&run.cell.channel);
		relay_close(&run.relay);
	}
	workspace_close(&run.workspace);
	return ok;
}
