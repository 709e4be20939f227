#include "cmd/b-cell/local.h"

#include <errno.h>

#include "common/base/clock.h"
#include "common/cell/evidence.h"

/* An older blank cell may show system files that have since been replaced. */
enum {
	BLANK_LIFE_MS = 2000
};

void
local_anticipate(struct local *l, struct shape shape)
{
	if (l->next.init <= 0 && !cell_begin(&l->next, &l->runner.store, &l->host, shape))
		cell_dispose(&l->next, &l->runner.store);
}

static bool
get_cell(struct local *l, const struct json *order, struct shape shape, struct cell *c)
{
	if (l->next.init > 0 && !shape.bespoke && l->next.shape.network == shape.network &&
	    l->next.shape.uid == shape.uid && monotonic_ms() - l->next.born_ms < BLANK_LIFE_MS) {
		*c = l->next;
		cell_clear(&l->next);
		return true;
	}
	cell_dispose(&l->next, &l->runner.store);
	return cell_begin_for(c, &l->runner.store, &l->host, order);
}

static bool
try_cell(struct local *l, struct run *run, struct shape shape)
{
	run->workspace.is_copy |= l->no_overlay;
	workspace_order(&run->workspace, run->order);
	if (!get_cell(l, run->order, shape, &run->cell) ||
	    !workspace_prepare(&l->runner, &run->cell, &run->workspace) ||
	    !cell_order(&run->cell, run->order))
		return false;
	/* The rest is done while the cell is busy. A second request makes a third likely. */
	if (l->runs > 0 && !shape.bespoke)
		local_anticipate(l, shape);
	if (!l->last_is_bare)
		cell_dispose(&l->last, &l->runner.store);
	run->system = system_describe(&l->runner.snapshots, &run->cell, run->record->arena);
	return permit_sync(run->permit) && cell_await_ready(&run->cell);
}

static bool
build(struct run *run)
{
	struct local *l = (struct local *)run->runner;
	struct json *isolation = json_new(run->record->arena, JSON_OBJECT);
	struct grant grant;

	if (!order_clock(run->order) || !grant_read(run->record->arena, run->order, &grant))
		return false;

	bool ready = try_cell(l, run, grant.shape);
	if (!ready && run->cell.no_overlay) {
		cell_dispose(&run->cell, &l->runner.store);
		l->no_overlay = true;
		ready = try_cell(l, run, grant.shape);
	}
	if (!ready || !cell_observe(&run->cell, isolation))
		return error_status() == STATUS_UNSEALED && run_lacks(run, run->cell.missing);
	json_set(run->section, "isolation", isolation);
	run->exe_errno = exe_hash(&l->runner.snapshots, &run->cell, &run->exe) ? 0 : errno;
	return true;
}

/* While the command starts. It is not watched meanwhile, so this must be quick. */
static void
released(struct run *run)
{
	struct local *l = (struct local *)run->runner;

	cell_dispose(&l->last, &l->runner.store);
}

static bool
settle(struct run *run)
{
	meter_finish(&run->meter, run->relay.reported ? &run->relay.end : NULL, run->section);
	workspace_forget_mount_points(&run->workspace, &run->cell.plan);
	return true;
}

/*
 * Clearing up takes the kernel a while, so it is left for later; but not after an error, which
 * may be a full disk on which the receipt has yet to find room.
 */
static void
clear(struct run *run)
{
	struct local *l = (struct local *)run->runner;

	cell_dispose(&l->last, &l->runner.store);
	l->last_is_bare = !run->workspace.is_copy && !run->cell.grant.writable_root &&
	    json_to_int(json_at(run->section, "usage.disk"), -1) == 0 &&
	    json_to_int(json_at(run->section, "outputs.files"), -1) == 0;
	if (run->relay.reported && run->record->status != STATUS_ERROR)
		l->last = run->cell;
	else
		cell_dispose(&run->cell, &l->runner.store);
	l->runs++;
}

bool
local_open(struct local *l)
{
	static const struct venue venue = { NULL, build, released, settle, clear };

	l->runner.venue = &venue;
	if (!runner_open(&l->runner))
		return false;
	cell_clear(&l->next);
	cell_clear(&l->last);
	plan_for_host(&l->arena, &l->host);
	l->controllers = cgroups_open();
	return true;
}

void
local_finish(void *local)
{
	struct local *l = local;

	cell_dispose(&l->last, &l->runner.store);
	cell_dispose(&l->next, &l->runner.store);
	scratch_sweep(l->runner.store.tmp);
}
