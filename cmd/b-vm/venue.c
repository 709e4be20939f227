/* One request in a guest: is it one for here, which guest gets it, and may that one live on? */
#include <sys/utsname.h>

#include "cmd/b-vm/vm.h"
#include "common/authority/fixed.h"
#include "common/base/signals.h"

static struct vm *
vm_of(const struct run *run)
{
	return (struct vm *)run->runner;
}

static bool
cant_give(const char *what, const char *cure)
{
	return fail(STATUS_UNSEALED, "a guest can't be given %s; %s", what, cure);
}

static bool
can_enforce(const struct json *cell)
{
	if (json_count(json_get(cell, "tools")))
		return cant_give("the host's tools", "use b-vm build --include, or --root");
	if (json_count(json_get(cell, "caches")))
		return cant_give("a cache", "carry the files over with --from");
	if (streq(json_text_at(cell, "network"), "host") ||
	    json_has_text(json_get(cell, "waive"), wall_names[WALL_NET_NS]))
		return cant_give("the host's network", "name the hosts with --allow-host");
	return true;
}

static bool
is_pinned(const struct deployment *d, const struct json *pins)
{
	return !pins || json_has_text(json_get(pins, "deployments"), digest_hex(d->sha256).s) ||
	    fail(STATUS_UNSEALED,
	        "%s is not a deployment that the policy's manifest pins; if that is meant, pin it "
	        "with \"b-policy manifest --vm\"",
	        d->path);
}

static bool
is_our_machine(void)
{
	struct utsname host = { 0 };

	uname(&host);
	return streq(host.machine, "x86_64") ||
	    fail(STATUS_UNSEALED, "a guest needs an x86-64 host; use b-cell");
}

static bool
accepts(struct run *run)
{
	const struct deployment *d = &vm_of(run)->deployment;
	const struct record *r = run->record;
	const char *source = outside_path(r->arena, r->json);

	source = source ? source : workspace_of(r->arena, r->json);
	return deployment_approves(d, source ? source : "/") &&
	    is_pinned(d, json_at(r->json, "decision.grant.vm")) &&
	    can_enforce(json_at(r->json, "decision.grant.cell")) && is_our_machine() &&
	    (!d->kvm || kvm_is_usable());
}

/* A domain, as it is now made; or with none, an actor in this one stream of records. */
static struct digest
tenant_of(const struct json *record)
{
	struct json *tenant = json_new(record->arena, JSON_ARRAY);

	json_push(tenant, json_at(record, "context.actor"));
	json_push(tenant, json_at(record, "context.domain"));
	json_push(tenant, json_at(record, "decision.domain.id"));
	return digest_of_json(tenant);
}

/* No request outlasts a guest. The receipt has the timeout that held. */
static int64_t
fit_timeout(const struct deployment *d, struct json *order)
{
	struct json *cell =
	    json_set(order, "cell", json_copy(order->arena, json_get(order, "cell")));
	int64_t timeout =
	    min64(json_to_int(json_get(cell, "timeout_ms"), 0), d->lifetime_ms - BOOT_ALLOWANCE_MS);

	json_set_int(cell, "timeout_ms", timeout);
	return timeout;
}

static bool
get_machine(struct vm *vm, struct run *run)
{
	struct machine *m = &vm->machine;
	struct digest tenant = tenant_of(run->record->json);

	if (!machine_can_take(vm, tenant, fit_timeout(&vm->deployment, run->order))) {
		machine_end(vm);
		if (!machine_boot(vm, run))
			return false;
		m->tenant = tenant;
	}
	m->sound = false;

	struct json *evidence = json_parse(run->record->arena, buf_str(&m->evidence));
	json_set_int(evidence, "request", ++m->requests);
	json_set_new(evidence, "guest_reported", JSON_ARRAY);
	json_set(run->section, "vm", evidence);
	return true;
}

/* Until the liaison has said that the guest is ready, or done. */
static bool
await_liaison(struct run *run, bool may_cancel)
{
	struct cell *c = &run->cell;
	struct report report;
	pid_t sender;

	for (;;) {
		struct pollfd fds[] = { { c->channel, POLLIN, 0 },
			{ may_cancel ? signal_fd() : -1, POLLIN, 0 } };

		if (poll(fds, LEN(fds), -1) <= 0)
			continue;
		if (fds[1].revents)
			return fail(STATUS_FAILED, "cancelled: never started");
		if (!cell_receive(c, &report, &sender))
			return machine_explain(&vm_of(run)->machine);
		if (report.kind == REPORT_READY)
			return true;
		if (report.kind == REPORT_FAILURE && report.value == STATUS_FAILED)
			return report_fail(&report);
		if (report.kind != REPORT_LISTENER && report.kind != REPORT_TERMINAL)
			return report_fail(&report) || machine_explain(&vm_of(run)->machine);
	}
}

static bool
build(struct run *run)
{
	struct vm *vm = vm_of(run);

	json_remove(run->order, "workspace"); /* the host's name for it */
	json_set_new(run->order, "guest", JSON_OBJECT);
	if (!get_machine(vm, run) || !workspace_load(vm, run) ||
	    !liaison_start(vm, &run->cell, run->order))
		return false;
	run->workspace.upper = run->cell.upper;
	run->workspace.scratch = run->cell.scratch.fd;
	return permit_sync(run->permit) && await_liaison(run, true) && evidence_before(run);
}

static bool
settle(struct run *run)
{
	struct vm *vm = vm_of(run);
	const struct relay *relay = &run->relay;

	if (!relay->reported)
		return machine_explain(&vm->machine);
	evidence_after(run);

	bool whole = await_liaison(run, false);
	cell_kill(&run->cell);
	if (!whole && run->egress.revealable.count)
		return fail(error_status(),
		    "the command's changes were not kept; the reason is withheld, since a name in "
		    "it may hold a secret");
	if (!whole || !files_unchanged(&vm->machine))
		return false;
	vm->machine.sound = vm->deployment.reuse && relay->end.kind == REPORT_ENDED &&
	    !relay->cancelled_by && !relay->revoked;
	return true;
}

/* Only a command that ended by itself, and raised no alarm, leaves its guest for the next. */
static void
clear(struct run *run)
{
	struct vm *vm = vm_of(run);

	cell_dispose(&run->cell, &vm->runner.store);
	if (!vm->machine.sound || run->tripwire.canary || run->record->status > STATUS_FAILED)
		machine_end(vm);
}

bool
vm_open(struct vm *vm)
{
	static const struct venue venue = { accepts, build, NULL, settle, clear };

	vm->runner.venue = &venue;
	machine_clear(&vm->machine);
	if (!runner_open(&vm->runner))
		return false;
	plan_for_host(&vm->arena, &vm->host);
	cgroups_open();
	return true;
}

void
vm_finish(void *self)
{
	struct vm *vm = self;

	machine_end(vm);
	scratch_sweep(vm->runner.store.tmp);
}
