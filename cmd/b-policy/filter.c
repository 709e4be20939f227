/* One record: its domain, the rules, the advisor, the guard, and then the decision. */
#include "cmd/b-policy/filter.h"

#include <unistd.h>

#include "cmd/b-policy/advisor.h"
#include "cmd/b-policy/settings.h"
#include "common/base/cli.h"
#include "common/record/stage.h"

/* Counted from the request, so that deciding an old one again can't give it a new life. */
static struct timestamp
expiry(const struct policy *p, const struct json *record)
{
	const char *made = json_text_at(record, "context.time");
	int64_t seconds;

	if (!made || !timestamp_parse(str(made), &seconds))
		return timestamp(0);
	return timestamp(seconds + p->expires_ms / 1000);
}

static bool
find_domain(struct decider *d, struct record *r, struct question *q)
{
	const char *name = json_text_at(r->json, "context.domain");

	if (!name)
		return true;

	struct domain *domain = arena_alloc(r->arena, 1, sizeof(*domain));
	if (!domain_load(d->domains.dir, r->arena, name, domain) ||
	    !journal_open(&d->journal, d->domains.dir, domain->root) || !journal_read(&d->journal))
		return false;
	q->domain = domain;
	q->labels |= journal_labels(&d->journal, domain);
	return true;
}

/* All that needs no lock, since an advisor may be slow. r->detail names a canary, if it has one. */
static struct ruling
rule_on(struct decider *d, struct record *r, const struct question *q, struct json *decision)
{
	const char *canary = r->detail;
	struct ruling ruling = decide(r->arena, &d->policy, q);

	if (canary)
		return (struct ruling){ .rule = ruling.rule,
			.verdict = VERDICT_DENY,
			.by = "tripwire",
			.reason =
			    arena_printf(r->arena, "the canary %s turned up in a request", canary),
			.offence = OFFENCE_CANARY };
	if (q->domain && !journal_thawed(&d->journal))
		return ruling;
	if (d->advisor && ruling.verdict < VERDICT_DENY) {
		advisor_consult(d->advisor, r, q, &ruling, decision);
		ruling_settle(r->arena, q, &ruling);
	}
	return ruling;
}

static void
deny_as_frozen(struct arena *arena, struct ruling *ruling)
{
	ruling->verdict = VERDICT_DENY;
	ruling->by = "freeze";
	ruling->reason = arena_str(arena, str(error_text()));
}

static void
state_ruling(const struct decider *d, const struct ruling *ruling, struct json *decision)
{
	json_set(decision, "policy", d->identity);
	if (json_count(d->flags))
		json_set(decision, "flags", d->flags);
	json_set_text(decision, "rule", ruling->rule->name);
	json_set_text(decision, "verdict", verdict_terms.words[ruling->verdict]);
	if (ruling->by) {
		struct json *tightened = json_set_new(decision, "tightened", JSON_OBJECT);

		json_set_text(tightened, "by", ruling->by);
		json_set_text(tightened, "from", verdict_terms.words[ruling->rule->verdict]);
		json_set_text(tightened, "reason", ruling->reason);
	}
}

/* With the lock. */
static bool
face_history(struct decider *d, struct record *r, const struct question *q, struct ruling *ruling)
{
	struct act act = { .domain = q->domain->name,
		.record = r->json,
		.verdict = ruling->verdict,
		.offence = ruling->offence,
		.reason = ruling->reason,
		.ceiling = q->domain->capabilities,
		.labels = q->labels,
		.personal = ruling->personal };
	struct warning warning;

	if (!journal_taint(&d->journal, act.domain,
	        terms_read(&label_terms, json_at(r->json, "context.labels")), "operator"))
		return false;
	if (!journal_thawed(&d->journal)) {
		deny_as_frozen(r->arena, ruling);
		return true;
	}
	if (!conduct_note(&d->journal, &d->domains, r->arena, &act, &warning))
		return false;
	if (!journal_thawed(&d->journal))
		deny_as_frozen(r->arena, ruling);
	else if (ruling->verdict == VERDICT_DENY && warning.floor != VERDICT_ALLOW)
		ruling->warning = warning.reason;
	ruling_tighten(ruling, warning.floor, "guard", warning.reason);
	ruling_settle(r->arena, q, ruling);
	return true;
}

static size_t
unprotected(const struct ruling *r)
{
	return json_count(json_at(r->grant, "export.unprotect"));
}

/* The labels that the domain has yet to get, and under which this would be decided otherwise. */
static termset
voiding_labels(const struct decider *d, struct arena *arena, const struct question *q)
{
	if (d->advisor)
		return ALL_LABELS & ~q->labels;

	termset all = d->policy.names_labels || q->op == OP_TOOL ? ALL_LABELS : UNTRUSTED_LABELS,
	        found = 0;
	struct ruling now = decide(arena, &d->policy, q);
	struct question later = *q;

	for (termset rest = all & ~q->labels; rest; rest &= rest - 1) {
		later.labels = q->labels | (rest & -rest);

		struct ruling then = decide(arena, &d->policy, &later);
		if (then.rule != now.rule || then.verdict != now.verdict ||
		    then.sandboxed != now.sandboxed ||
		    (now.verdict == VERDICT_ESCALATE &&
		        !digest_eq(digest_of_json(then.approval), digest_of_json(now.approval))) ||
		    unprotected(&then) != unprotected(&now))
			found |= rest & -rest;
	}
	return found;
}

static bool
judge_in_domain(struct decider *d, struct record *r, struct question *q, struct json *decision,
    struct ruling *ruling)
{
	/* Labels only accumulate, so this ends. */
	for (;;) {
		*ruling = rule_on(d, r, q, decision);

		int64_t epoch = journal_thawed(&d->journal) ? journal_epoch(&d->journal) : -1;
		if (!journal_lock(&d->journal))
			return false;
		if (!(journal_labels(&d->journal, q->domain) & ~q->labels) &&
		    (epoch >= 0 || !journal_thawed(&d->journal)))
			break;
		q->labels |= journal_labels(&d->journal, q->domain);
		journal_unlock(&d->journal);
	}

	/* The guard sees the decision so far, which must not stay if the guard fails. */
	state_ruling(d, ruling, json_set(r->json, "decision", decision));
	bool ok = face_history(d, r, q, ruling);
	json_remove(r->json, "decision");
	journal_unlock(&d->journal);
	if (!ok)
		return false;

	struct json *section = json_set_new(decision, "domain", JSON_OBJECT);
	json_set_text(section, "name", q->domain->name);
	json_set_text(section, "root", q->domain->root);
	json_set_text(section, "id", q->domain->id);
	json_set_int(section, "epoch", journal_epoch(&d->journal));
	if (ruling->verdict < VERDICT_DENY)
		json_set(section, "void_under",
		    terms_write(r->arena, &label_terms, voiding_labels(d, r->arena, q)));
	return true;
}

/* With no history to keep, a canary can only raise an alert. The denial stands if that fails. */
static bool
judge_alone(struct decider *d, struct record *r, struct question *q, struct json *decision,
    struct ruling *ruling)
{
	*ruling = rule_on(d, r, q, decision);
	if (ruling->offence == OFFENCE_CANARY)
		conduct_report(&d->domains, r->arena,
		    &(struct act){ .record = r->json,
		        .verdict = VERDICT_DENY,
		        .offence = OFFENCE_CANARY,
		        .reason = ruling->reason });
	return true;
}

static const char *
why_denied(struct arena *arena, enum op op, const struct ruling *r)
{
	if (r->reason)
		return r->reason;
	if (!r->rule->name)
		return op == OP_EXEC
		    ? "no rule of the policy allows this; \"b-policy explain COMMAND\" shows why"
		    : "no rule of the policy allows this; to see why, give the same to b-canon and "
		      "pipe it to b-policy explain";
	return arena_printf(arena, "denied by rule \"%s\"%s%s", r->rule->name,
	    r->rule->reason ? ": " : "", r->rule->reason ? r->rule->reason : "");
}

static bool
work(void *decider, struct record *r)
{
	struct decider *d = decider;
	struct json *decision = json_new(r->arena, JSON_OBJECT);
	struct question q;
	struct ruling ruling;
	const char *canary;

	if (!question_read(r->arena, &d->policy, r->json, &q) || !find_domain(d, r, &q) ||
	    !tripwire_search(&d->tripwire, &d->store, r->arena, r->json, &canary))
		return false;
	r->detail = (void *)canary;
	if (!(q.domain ? judge_in_domain : judge_alone)(d, r, &q, decision, &ruling))
		return false;

	state_ruling(d, &ruling, json_set(r->json, "decision", decision));
	json_set(decision, "labels", terms_write(r->arena, &label_terms, q.labels));
	if (ruling.verdict == VERDICT_DENY)
		return fail(STATUS_REFUSED, "%s%s%s", why_denied(r->arena, q.op, &ruling),
		    ruling.warning ? "; " : "", ruling.warning ? ruling.warning : "");
	json_set(decision, "grant", ruling.grant);
	if (d->tripwire.section && op_needs_cell(q.op))
		json_set(ruling.grant, "tripwire", d->tripwire.section);
	json_set_text(decision, "expires", expiry(&d->policy, r->json).s);
	return true;
}

/* The path is as it was given, links and all, so that b-export can protect each step of it. */
struct json *
policy_identity(const struct policy *p)
{
	struct json *identity = json_new(p->arena, JSON_OBJECT);
	char cwd[PATH_MAX];

	json_set_digest(identity, "sha256", p->digest);
	json_set_text(identity, "path",
	    p->file && *p->file != '/' && getcwd(cwd, sizeof(cwd))
	        ? arena_printf(p->arena, "%s/%s", cwd, p->file)
	        : p->file);
	return identity;
}

/* For bundles. A decision does not depend on it, so a full disk need not stop one. */
static void
store_text(const struct policy *p, const struct store *store)
{
	struct digest d;

	if (blob_put(store, p->text, &d))
		blob_hold(store, d);
}

static bool
decider_open(struct decider *d, struct stage *stage)
{
	d->journal = JOURNAL_CLOSED;
	return store_open(&d->store) && stage_open(stage, &d->store.state) &&
	    domains_open(&d->domains, &d->store.state);
}

static void
give_up_files(const struct decider *d)
{
	confine((struct place[]){ DOMAINS_PLACES(&d->domains), { d->store.blobs, MAY_READ } }, 3);
}

int
decider_run(struct decider *d, bool quiet)
{
	struct stage stage = {
		.step = STEP_POLICY, .tool = d, .work = work, .filter.quiet = quiet
	};

	if (!decider_open(d, &stage) || !grants_hide_values(&d->policy, &d->store, stage.secret) ||
	    !tripwire_open(&d->tripwire, &d->policy, &d->store, stage.secret) ||
	    !advisor_open(&d->policy, &d->advisor))
		return cli_failure();
	store_text(&d->policy, &d->store);
	give_up_files(d);

	int status = stage_run(&stage);
	advisor_close(d->advisor);
	return status;
}

static bool
explain(void *decider, struct record *r)
{
	struct decider *d = decider;
	AUTO_BUF struct buf text = { 0 };
	struct question q;

	if (!question_read(r->arena, &d->policy, r->json, &q) || !find_domain(d, r, &q))
		return false;
	if (policy_explain(&text, r->arena, &d->policy, &q) >= VERDICT_ESCALATE)
		r->status = STATUS_REFUSED;
	r->detail = arena_str(r->arena, buf_str(&text));
	return true;
}

static void
write_explanation(void *decider UNUSED, struct record *r, struct buf *out)
{
	buf_puts(out, r->detail ? r->detail : "");
}

int
decider_explain(struct decider *d)
{
	struct stage stage = {
		.step = STEP_POLICY, .tool = d, .work = explain, .write = write_explanation
	};

	if (!decider_open(d, &stage))
		return cli_failure();
	give_up_files(d);
	return stage_run(&stage);
}

int
decider_egress(struct decider *d)
{
	struct stage stage = { .step = STEP_POLICY };

	if (json_get(d->policy.settings, "tripwire") &&
	    (!decider_open(d, &stage) ||
	        !tripwire_open(&d->tripwire, &d->policy, &d->store, stage.secret)))
		return cli_failure();
	return egress_print(&d->policy, d->tripwire.section);
}
