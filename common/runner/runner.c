/* One record: spend its permit, build its cell, check the cell, run it, and say what happened. */
#include "common/runner/runner.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/authority/fixed.h"
#include "common/base/self.h"
#include "common/base/signals.h"
#include "common/permit/permit.h"
#include "common/runner/order.h"
#include "common/store/lease.h"
#include "common/store/owner.h"

bool
runner_open(struct runner *r)
{
	if (!store_open(&r->store) || !snapshots_open(&r->snapshots, &r->store))
		return false;
	/* A cell looks its layers up as the workload's user. Nobody else gets this far. */
	return !workload_owner()->other || fchmod(r->snapshots.layers, 0711) == 0 ||
	    fail_errno("%s/store/layers", r->store.state.path);
}

bool
run_lacks(struct run *run, enum wall wall)
{
	json_set_text(run->section, "end", "unsealed");
	json_set_text(run->section, "wall", wall_names[wall]);
	return false;
}

static bool
cant_execute(struct run *run, int cause, bool exists)
{
	const char *exe = run->cell.grant.exe;
	bool absent = cause == ENOENT || cause == ENOTDIR;

	json_set_text(run->section, "end", absent ? "not-found" : "not-executable");
	if (*exe != '/' && strchr(exe, ' '))
		return fail(STATUS_FAILED,
		    "%s: not found; it is taken as one word, so give a shell line to sh -c", exe);
	if (*exe != '/' && strchr(exe, '='))
		return fail(STATUS_FAILED, "%s: not found; to set a variable, use --env", exe);
	if (*exe != '/')
		return fail(STATUS_FAILED,
		    "%s: not found on the cell's PATH; if it is a file of the workspace, write "
		    "./%s",
		    exe, exe);
	if (absent && exists)
		return fail(STATUS_FAILED,
		    "%s: its interpreter is not in the cell; check its #! line, which must not end "
		    "in CRLF",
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
	bool timed_out = relay->end.kind == REPORT_TIMED_OUT,
	     cancelled = relay->end.kind == REPORT_CANCELLED;
	const char *how = WIFEXITED(status) ? "exit" : "signal";

	json_set_int(run->section, "wall_ms", relay->end.wall_ms);
	json_set_int(run->section, how, WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	json_set_text(run->section, "end", timed_out ? "timeout" : cancelled ? "cancelled" : how);
	if (relay->revoked) {
		json_set_text(run->section, "end", "frozen");
		return permit_stands(run->permit) &&
		    fail(STATUS_ERROR, "ended, since its domain's history could not be read");
	}
	if (timed_out)
		return fail(STATUS_FAILED,
		    "timed out after %g s; --timeout or cell.timeout gives it longer",
		    (double)run->cell.grant.timeout_ms / 1000);
	if (cancelled && !relay->cancelled_by)
		return fail(STATUS_FAILED, "cancelled by a signal to the cell's init");
	if (cancelled)
		return fail(STATUS_FAILED, "cancelled by signal %d", relay->cancelled_by);
	if (run->meter.exceeded)
		return fail(STATUS_FAILED, "over the limit that cell.%s sets", run->meter.exceeded);
	if (!WIFEXITED(status))
		return fail(STATUS_FAILED, "killed by signal %d (%s)", WTERMSIG(status),
		    strsignal(WTERMSIG(status)));
	if (is_fetch(run->record->json) && !calls_judge_fetch(run->section))
		return false;
	if (WEXITSTATUS(status) != 0)
		return fail(STATUS_FAILED, "exit status %d", WEXITSTATUS(status));
	if (run->lacks_private)
		return fail(STATUS_FAILED,
		    "the private output %s is missing, or is not one small file; no change was "
		    "kept",
		    private_path(run->record));
	if (missing && streq(json_to_name(run->record->arena, missing), private_path(run->record)))
		return fail(STATUS_FAILED, "%s is private, so it is no output; leave out its --out",
		    private_path(run->record));
	if (missing)
		return fail(STATUS_FAILED,
		    "the output %s is missing; --out names a path from the top of the workspace",
		    json_to_name(run->record->arena, missing));
	return true;
}

/* Standard input that is in the store, and takes the place of ours; or NULL. */
static const struct json *
stored_input(const struct json *record)
{
	const struct json *input =
	    json_at(record, runs_file_tool(record) ? "request.content" : "request.stdin");

	return input || permit_is_approved(record) ? input
	                                           : json_at(record, "context.replay.stdin");
}

static bool
load_input(struct run *run)
{
	const struct store *store = &run->runner->store;
	const struct record *r = run->record;
	const struct json *input = stored_input(r->json);
	AUTO_BUF struct buf salt = { 0 };
	struct digest d;

	if (json_is_true(json_get(input, "salted")))
		return blob_read_salted(
		    store, json_text_at(input, "sha256"), r->arena, &run->input.stored);
	if (input || runs_file_tool(r->json) || permit_is_approved(r->json))
		run->input.stored = str("");
	if (!input && digest_parse(json_text_at(r->json, "context.replay.salt"), &d) &&
	    blob_read(store, d, &salt) && salt.n == SALT_SIZE)
		run->input.salt = arena_str(r->arena, buf_str(&salt));
	return true;
}

/* If the private output is not where it should be, it may be anywhere, so nothing is kept. */
static bool
store_layer(struct run *run, struct unsynced *unsynced)
{
	return (!run->egress.revealable.count ||
	           mask_files(&run->egress.revealable, run->workspace.upper, run->section)) &&
	    (!private_path(run->record) || private_take(run, unsynced)) &&
	    (run->lacks_private ||
	        outputs_collect(run->runner, &run->workspace, run->record->json, unsynced));
}

static bool
store_results(struct run *run, bool has_layer)
{
	const struct store *store = &run->runner->store;
	const struct json *record = run->record->json, *input = stored_input(record);
	struct unsynced unsynced = { .n = 0 };

	if (input)
		json_set(run->section, "stdin", json_copy(run->record->arena, input));

	if (run->egress.pid &&
	    !calls_collect(&run->egress, store, &unsynced, &run->tripwire, run->section))
		record_fail(run->record);

	bool streams = relay_finish(&run->relay, store, &unsynced, run->section);
	bool outputs = is_fetch(record) || !has_layer || store_layer(run, &unsynced);
	return unsynced_sync(store, &unsynced) && outputs && streams;
}

static bool
execute(struct run *run)
{
	const struct venue *venue = run->runner->venue;
	struct json *section = run->section;

	if (run->exe_errno)
		return cant_execute(run, run->exe_errno, false);
	if (signal_caught())
		return fail(STATUS_FAILED, "cancelled: never started");
	if (!permit_stands(run->permit) || !egress_attach(&run->egress, &run->cell))
		return false;

	struct meter *meter = run->cell.remote ? NULL : &run->meter;
	if (meter)
		meter_start(meter, &run->cell, &run->caches);

	relay_start(&run->relay, &run->cell,
	    (struct watchers){ meter, run->permit, &run->tripwire, &run->egress },
	    run->runner->live, run->input, private_path(run->record) != NULL);
	if (venue->released)
		venue->released(run);

	bool reported = relay_run(&run->relay);
	close_fd(&run->meter.proc);
	if (run->relay.exec_errno)
		return cant_execute(run, run->relay.exec_errno, true);

	json_set_bool(section, "started", true);
	json_set_text(json_set_new(section, "exe", JSON_OBJECT), "path", run->cell.grant.exe);
	json_set_digest(json_get(section, "exe"), "sha256", run->exe);
	json_set(section, "system", run->system);
	if (run->cell.grant.terminal)
		json_set_bool(section, "terminal", true);
	json_set_text(json_set_new(section, "egress", JSON_OBJECT), "mode",
	    run->cell.grant.shape.network ? "host"
	        : run->egress.pid         ? "broker"
	                                  : "none");
	json_set(section, "labels",
	    terms_write(section->arena, &label_terms, labels_gathered(run->record->json)));
	json_set_text(section, "end", "lost");

	bool has_layer = venue->settle(run);
	if (private_path(run->record)) /* its size would count the digits */
		json_remove(json_get(section, "usage"), "file_size");
	if (!reported || !has_layer)
		record_fail(run->record);
	if (!store_results(run, has_layer))
		record_fail(run->record);

	bool ended_well = run->relay.reported && judge(run);
	return tripwire_settle(&run->tripwire, &run->runner->store, run->record) && ended_well;
}

/* Found out before the permit is spent. */
static bool
has_file_tool(struct arena *arena)
{
	const char *path = tool_path(arena, "b-file");

	return (path && access(path, X_OK) == 0) ||
	    fail(STATUS_ERROR, "%s: %s; install b-file beside %s", path ? path : "b-file",
	        strerror(errno), tool_name());
}

static bool
is_ours(const struct json *record)
{
	enum op op = request_op(json_get(record, "request"));

	if (runs_file_tool(record))
		return has_file_tool(record->arena);
	if (op == OP_SPAWN || op == OP_MESSAGE || op == OP_SECRET)
		return fail(STATUS_INVALID, "%s performs a %s; put it before %s",
		    op == OP_SECRET ? "b-secret" : "b-domain", op_terms.words[op], tool_name());
	return op_needs_cell(op) ||
	    fail(STATUS_REFUSED, "the policy allows this %s, but only b-mcp wrap performs one",
	        json_text_at(record, "request.op"));
}

bool
runner_work(void *runner, struct record *r)
{
	if (r->line.abandoned) {
		json_set_text(json_set_new(r->json, "run", JSON_OBJECT), "end", "lost");
		return fail(STATUS_ERROR, "its job died or could not start, and it may have run");
	}

	struct run run = { .runner = runner,
		.record = r,
		.egress = NO_EGRESS,
		.meter.proc = -1,
		.image = { { -1, -1 } },
		.workspace.reader = { { -1, -1 } } };
	const struct store *store = &run.runner->store;
	const struct venue *venue = run.runner->venue;
	UNUSED AUTO_LEASE int lease =
	    lease_hold(&store->state, json_text_at(r->json, "context.nonce"));
	AUTO_PERMIT struct permit permit = PERMIT_UNSPENT;

	run.permit = &permit;
	if (!is_ours(r->json) || !permit_spend(&permit, &store->state, r) ||
	    (venue->accepts && !venue->accepts(&run)) || !load_input(&run))
		return false;
	run.section = json_set_new(r->json, "run", JSON_OBJECT);
	json_set_bool(run.section, "started", false);
	json_set_text(run.section, "end", "unstarted");
	cell_clear(&run.cell);

	/* A terminal would change the bytes that a fixed tool reads and writes, or add to what was
	 * approved. */
	if ((run.order = order_make(&run.runner->snapshots, r, &run.image)) &&
	    !runs_file_tool(r->json) && !permit_is_approved(r->json))
		json_set_bool(run.order, "terminal", run.runner->terminal);

	struct json *known;
	bool ok = run.order && tripwire_set(&run.tripwire, store, r, run.order) &&
	    workspace_open(runner, r, &run.workspace) && private_check(r, &run.workspace) &&
	    taint_store(runner, r, &run.workspace, &permit, &known) &&
	    egress_start(&run.egress, store, r, &run.tripwire, known, run.order) &&
	    caches_take(store, json_at(run.order, "cell.caches"), &run.caches, run.section) &&
	    venue->build(&run) && execute(&run);
	if (!run.relay.reported)
		cell_kill(&run.cell);
	egress_close(&run.egress);
	canaries_free(&run.tripwire.canaries);
	caches_release(&run.caches);
	snapshot_close(&run.workspace.reader);
	snapshot_close(&run.image);
	venue->clear(&run);
	return ok;
}
