/* Holding a verified record to what --require has asked for. */
#include <inttypes.h>

#include "cmd/b-verify/verify.h"
#include "common/record/ending.h"

uint32_t
witnesses_named(const struct trust *trust, const char *name)
{
	uint32_t mask = 0;

	for (size_t i = 0; i < trust->witness_count; i++)
		mask |= (uint32_t)streq(trust->witnesses[i].name, name) << i;
	return mask;
}

static bool
seal_met(const struct wants *w, const struct record *r)
{
	const char *seal = json_text_at(r->json, "verified.seal");

	if (streq(w->seal, "any"))
		return true;
	if (streq(seal, "broken"))
		return fail(STATUS_UNSEALED,
		    "the seal is broken: %s; --require seal=any accepts that",
		    seal_flaw(r->arena, r->json));
	if (streq(w->seal, "held") && streq(seal, "mediated"))
		return fail(STATUS_UNSEALED,
		    "seal=held is required, but the run had a way out through the broker");
	if (w->seal && streq(seal, "none"))
		return fail(STATUS_UNSEALED, "seal=%s is required, but nothing ran", w->seal);
	return true;
}

static bool
among(const struct json *list, const char *what, const char *value)
{
	return list->n == 0 || (value && json_has_text(list, value)) ||
	    fail(STATUS_UNSEALED, "another %s is required: this receipt's is %.256s", what,
	        value ? value : "absent");
}

static bool
vm_met(const struct wants *w, const struct json *record)
{
	const struct json *vm = json_at(record, "run.vm");
	const char *what = w->kvm ? "KVM" : "a VM", *accel = json_text_at(vm, "accel");

	if (!w->vm && !w->kvm && !w->deployments->n)
		return true;
	if (streq(json_text_at(record, "verified.seal"), "none"))
		return fail(STATUS_UNSEALED, "%s is required, but nothing ran", what);
	if (!json_is(vm, JSON_OBJECT))
		return fail(STATUS_UNSEALED,
		    "%s is required, but this ran on the host's kernel; run it with b-run --vm",
		    what);
	if (w->kvm && !streq(accel, "kvm"))
		return fail(STATUS_UNSEALED,
		    "KVM is required, but this VM had accel=%.20s; run it with accel=kvm",
		    accel ? accel : "?");
	return among(w->deployments, "VM deployment", json_text_at(vm, "deployment.sha256"));
}

/* From the top of the workspace that the operator named, which the request may have narrowed. */
static const char *
directory_of(const struct record *r)
{
	const char *dir = json_to_name(r->arena, json_at(r->json, "request.dir")),
	           *cwd = json_to_name(r->arena, json_at(r->json, "request.cwd"));

	return dir && cwd ? arena_printf(r->arena, "%s/%s", dir, cwd) : dir ? dir : cwd ? cwd : ".";
}

static bool
command_met(const struct wants *w, const struct record *r)
{
	const struct json *argv = json_at(r->json, "request.argv");
	const char *cwd = directory_of(r);

	if (w->commands->n &&
	    !(argv && json_has_text(w->commands, digest_hex(digest_of_json(argv)).s))) {
		const char *title = request_title(r->arena, json_get(r->json, "request"));

		return fail(STATUS_UNSEALED,
		    "another command is required: this receipt's is %.400s",
		    title ? title : "absent");
	}
	return !w->cwd || streq(cwd, w->cwd) ||
	    fail(STATUS_UNSEALED,
	        "it ran in the directory %.400s, not in %s; see --require cwd=", cwd, w->cwd);
}

static bool
git_met(const struct wants *w, const struct json *record)
{
	const char *mode = git_sealed_to(record);

	if (!w->git || streq(mode, "commit") || streq(mode, w->git))
		return true;
	return fail(STATUS_UNSEALED,
	    mode ? "git-sealed=commit is required, but the cell had HEAD's whole history"
	         : "git-sealed is required, but this run or an earlier step was made without "
	           "--seal-git");
}

static bool
witnesses_met(const struct verifier *v, struct witnessing seen, const char *what, const char *cure)
{
	const struct json *names = v->wants.witnesses;

	for (size_t i = 0; i < names->n; i++) {
		const char *name = json_to_text(json_item(names, i));

		if (!(seen.by & witnesses_named(&v->trust, name)))
			return fail(STATUS_UNSEALED, "the witness %s has not cosigned %s; %s", name,
			    what, cure);
	}
	return seen.by ||
	    fail(STATUS_UNSEALED, "no trusted witness has cosigned %s; %s", what, cure);
}

static bool
is_first(const struct history *h, const struct standing *s)
{
	if (!h)
		return fail(STATUS_UNSEALED,
		    "a first attempt is required, and that takes all of its ledger's leaves: "
		    "verify a bundle, or name the ledger with --ledger");
	if (!s->attempt)
		return fail(STATUS_UNSEALED,
		    "a first attempt is required, but this one was not logged before it ran");
	if (s->attempt != s->task->attempts)
		return fail(STATUS_UNSEALED,
		    "a first attempt is required, but this is attempt %td of %zu; the first is "
		    "entry %" PRId64,
		    s->attempt - s->task->attempts + 1, s->task->n,
		    attempt_index(s->task->attempts));
	return s->task->unannounced > h->leaves[s->attempt->began].time ||
	    fail(STATUS_UNSEALED,
	        "a first attempt is required, but the ledger has an earlier run of the task, "
	        "which was logged only after it ended");
}

bool
wants_met(const struct verifier *v, struct record *r, const struct standing *s)
{
	const struct wants *w = &v->wants;

	if (!seal_met(w, r) || !vm_met(w, r->json) || !hosts_met(w, r) || !range_met(w, r->json) ||
	    !among(w->policies, "policy", json_text_at(r->json, "decision.policy.sha256")) ||
	    !among(w->sources, "source", json_text_at(r->json, "inputs.source")) ||
	    !among(w->tasks, "task", json_text_at(r->json, "context.task")) ||
	    !among(w->domains, "domain", json_text_at(r->json, "context.domain")) ||
	    !among(w->origins, "ledger", json_text_at(r->json, "verified.ledger.origin")) ||
	    !git_met(w, r->json) || !command_met(w, r))
		return false;
	if (!(s->in_suite && !json_at(r->json, "context.grade")) &&
	    !among(w->graders, "grader", json_text_at(r->json, "inputs.grade.grader")))
		return false;
	if (!s->in_suite && (w->challenge || w->benchmarks->n))
		return fail(STATUS_UNSEALED,
		    "a suite's score is required, but this is a receipt; verify b-eval's bundle");
	if (v->history && s->index < 0)
		return fail(STATUS_UNSEALED,
		    "no checkpoint of this ledger covers it; name its own ledger with --ledger");
	if (w->first_attempt && json_at(r->json, "context.replay"))
		return fail(STATUS_UNSEALED,
		    "a first attempt is required, but this is a replay of an earlier run");
	return (!w->first_attempt || is_first(v->history, s)) &&
	    (!w->witness ||
	        witnesses_met(v, s->witnessed, "it",
	            "after b-ledger anchor, verify a bundle or what b-ledger prove prints")) &&
	    (!w->witnessed_attempt ||
	        witnesses_met(v, s->attempt_witnessed, "its attempt before it ran",
	            "the policy must name the witness"));
}

/*
 * What went into a run is among its subjects too, but must not pass for what came out. Nor must a
 * stream's silence pass for a file that has been emptied.
 */
static bool
is_product(const struct json *subject)
{
	const char *name = json_text_at(subject, "name");

	if (streq(name, "bulkhead:stdout") || streq(name, "bulkhead:stderr"))
		return !streq(
		    json_text_at(subject, "digest.sha256"), digest_hex(digest_of(str(""))).s);
	return !streq(name, "bulkhead:request") && !streq(name, "bulkhead:inputs") &&
	    !streq(name, "bulkhead:stdin");
}

void
wants_note_subjects(struct wants *w, const struct record *r)
{
	if (w->subjects->n == 0 || r->status != STATUS_OK)
		return;

	const struct json *subjects = receipt_subjects(r->arena, r->json);
	for (size_t i = 0; i < subjects->n; i++) {
		const struct json *subject = json_item(subjects, i);

		for (size_t j = 0; is_product(subject) && j < w->subjects->n; j++)
			if (streq(json_text_at(subject, "digest.sha256"),
			        json_text_at(json_item(w->subjects, j), "sha256")))
				json_set_bool(json_item(w->subjects, j), "found", true);
	}
}

void
wants_subjects_found(const struct wants *w, struct findings *f)
{
	for (size_t i = 0; i < w->subjects->n; i++) {
		const struct json *subject = json_item(w->subjects, i);

		if (json_get(subject, "found"))
			continue;
		error_set(STATUS_UNSEALED,
		    "%s is required as a subject, but no good receipt has an output with its bytes",
		    json_to_name(subject->arena, json_get(subject, "path")));
		findings_add(f);
	}
}
