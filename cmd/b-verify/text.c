/* The summary for people. Every word of it may come from a hostile hand, and is escaped. */
#include "common/base/text.h"
#include "common/authority/fixed.h"

#include <inttypes.h>

#include "cmd/b-verify/verify.h"
#include "common/egress/calls.h"
#include "common/json/words.h"
#include "common/record/ending.h"
#include "common/suite/score.h"

enum {
	OUTPUTS_SHOWN = 10
};

#define row(out, ...) put_row(out, 9, __VA_ARGS__)

static int64_t
number(const struct json *v, const char *path)
{
	return json_to_int(json_at(v, path), 0);
}

static void
describe_inputs(struct buf *out, struct arena *a, const struct json *inputs)
{
	row(out, "inputs", "%" PRId64 " file%s, source %.16s", number(inputs, "files"),
	    plural(number(inputs, "files")), word_at(a, inputs, "source"));
	if (json_get(inputs, "excluded"))
		row(out, "excluded", "%s", shell_words(a, json_get(inputs, "excluded")));
	if (json_get(inputs, "git_sealed"))
		row(out, "git", "sealed to %s",
		    streq(word_at(a, inputs, "git_sealed.mode"), "commit") ? "one commit"
		                                                           : "HEAD's history");
	if (json_get(inputs, "grade"))
		row(out, "grader", "%.16s, over a patch of %" PRId64 " file%s",
		    word_at(a, inputs, "grade.grader"), number(inputs, "grade.patch.files"),
		    plural(number(inputs, "grade.patch.files")));
	if (number(inputs, "grade.left_out.count"))
		row(out, "left out", "%s", shell_words(a, json_at(inputs, "grade.left_out.paths")));
	if (json_get(inputs, "archive"))
		row(out, "archive", "sha256 %.16s", word_at(a, inputs, "archive.sha256"));
	if (json_get(inputs, "image"))
		row(out, "image", "%s, %" PRId64 " file%s, sha256 %.16s",
		    word_at(a, inputs, "image.format"), number(inputs, "image.files"),
		    plural(number(inputs, "image.files")), word_at(a, inputs, "image.sha256"));
}

static void
describe_cell(struct buf *out, struct arena *a, const struct json *run)
{
	const struct json *walls = json_at(run, "isolation.walls"),
	                  *caches = json_get(run, "caches");
	struct json *waived = json_new(a, JSON_ARRAY);

	for (size_t i = 0; json_is(walls, JSON_OBJECT) && i < walls->n; i++)
		if (streq(json_to_text(json_item(walls, i)), "waived"))
			json_push(waived, json_string(a, walls->members[i].key));
	if (waived->n)
		row(out, "waived", "%s", shell_words(a, waived));
	for (size_t i = 0; i < json_count(caches); i++)
		row(out, "cache", "%s at %s", word_at(a, json_item(caches, i), "name"),
		    word_at(a, json_item(caches, i), "path"));
}

static void
describe_vm(struct buf *out, struct arena *a, const struct json *run)
{
	row(out, "runner", "%s, deployment %.16s", run_vm(a, run),
	    word_at(a, run, "vm.deployment.sha256"));
	row(out, "guest", "%s", run_vm_images(a, run));
	if (json_get(run, "isolation"))
		row(out, "", GUESTS_WORD);
	if (json_count(json_at(run, "vm.guest_reported")))
		row(out, "reported", "by the guest alone: %s",
		    shell_words(a, json_at(run, "vm.guest_reported")));
}

static void
describe_run(struct buf *out, struct arena *a, const struct json *run)
{
	const struct json *list = json_at(run, "outputs.declared.list");
	int64_t changed = number(run, "outputs.files"),
	        declared = number(run, "outputs.declared.files");
	size_t shown = (size_t)min64((int64_t)json_count(list), OUTPUTS_SHOWN);

	row(out, "ended", "%s", run_ending(a, run));
	if (json_get(run, "exe"))
		row(out, "exe", "%s, sha256 %.16s", word_at(a, run, "exe.path"),
		    word_at(a, run, "exe.sha256"));
	row(out, "streams", "%s bytes in, %" PRId64 " out, %" PRId64 " on stderr%s",
	    json_get(run, "stdin") ? arena_printf(a, "%" PRId64, number(run, "stdin.bytes")) : "?",
	    number(run, "stdout.bytes"), number(run, "stderr.bytes"),
	    json_at(run, "stdout.cut") || json_at(run, "stderr.cut") ? "; the stored copy is cut"
	                                                             : "");
	if (changed)
		row(out, "changed", "%" PRId64 " file%s, root %.16s", changed, plural(changed),
		    word_at(a, run, "outputs.root"));
	for (size_t i = 0; i < shown; i++)
		row(out, "output", "%s, sha256 %.16s", word_at(a, json_item(list, i), "path"),
		    word_at(a, json_item(list, i), "sha256"));
	if (declared > (int64_t)shown)
		row(out, "output", "and %" PRId64 " more", declared - (int64_t)shown);
}

/* The leaves know better than the record, which can't count what came after it. */
static void
describe_attempt(struct buf *out, struct arena *a, const struct json *r)
{
	const struct json *all = json_at(r, "verified.attempts");

	if (json_text_at(r, "context.task"))
		row(out, "task", "%s", word_at(a, r, "context.task"));
	if (json_get(all, "number"))
		row(out, "attempt", "number %" PRId64 " of %" PRId64 " in the ledger",
		    number(all, "number"), number(all, "count"));
	else if (all)
		row(out, "attempt",
		    "not logged beforehand; the ledger has %" PRId64 " of this task",
		    number(all, "count"));
	else if (json_get(r, "attempt"))
		row(out, "attempt", "number %" PRId64, number(r, "attempt.number"));
	if (json_at(r, "verified.attempt_witnessed"))
		row(out, "", "witnessed beforehand by %s",
		    shell_words(a, json_at(r, "verified.attempt_witnessed.by")));
}

static void
row_if(struct buf *out, const char *label, const char *text)
{
	if (text)
		row(out, label, "%s", text);
}

static void
describe_egress(struct buf *out, struct arena *a, const struct json *egress)
{
	const struct json *hosts = json_get(egress, "hosts"),
	                  *refusals = json_get(egress, "refusals");

	row_if(out, "egress", egress_in_words(a, egress));
	for (size_t i = 0; i < json_count(hosts); i++) {
		const struct json *h = json_item(hosts, i);

		row(out, "host", "%s, %" PRId64 " call%s, %" PRId64 " bytes out, %" PRId64 " in",
		    word_at(a, h, "host"), number(h, "calls"), plural(number(h, "calls")),
		    number(h, "sent"), number(h, "received"));
	}
	for (size_t i = 0; i < json_count(refusals); i++)
		row_if(out, "refused", json_to_text(json_item(refusals, i)));
}

static void
describe_decision(struct buf *out, struct arena *a, const struct json *r)
{
	row_if(out, "domain", record_domain(a, r));
	row_if(out, "labels", record_labels(a, r));
	if (json_get(r, "decision") && !json_at(r, "decision.verdict"))
		row(out, "policy", "sha256 %.16s", word_at(a, r, "decision.policy.sha256"));
	else if (json_get(r, "decision"))
		row(out, "policy", "%s, sha256 %.16s", rule_verdict(a, r),
		    word_at(a, r, "decision.policy.sha256"));
	row_if(out, "stricter", decision_tightening(a, r));
	row_if(out, "approval", approval_in_words(a, r));
}

static void
describe_score(struct buf *out, struct arena *a, const struct json *r)
{
	const struct json *unpinned = json_at(r, "verified.unpinned");
	const char *git = json_text_at(r, "score.git");

	buf_printf(out, "%s: ", word_at(a, r, "status"));
	score_in_words(out, json_get(r, "score"));
	row_if(out, "reason", json_text_at(r, "reason"));
	row(out, "seal", "%s", word_at(a, r, "verified.seal"));
	row(out, "git", "%s", git ? arena_printf(a, "sealed: %s", git) : "not sealed");
	row(out, "tasks", "benchmark %.16s; %" PRId64 " pinned to a source or image",
	    word_at(a, r, "score.benchmark"), number(r, "score.pinned"));
	row(out, "policy", "sha256 %.16s", word_at(a, r, "score.policy"));
	row(out, "unpinned", "%s", json_count(unpinned) ? shell_words(a, unpinned) : "nothing");
	row(out, "key", "%s", word_at(a, r, "verified.key"));
}

void
summary_for_people(struct buf *out, struct arena *a, const struct json *r)
{
	const struct json *verified = json_get(r, "verified");
	const struct json *unpinned = json_get(verified, "unpinned");
	const char *title = request_title(a, json_get(r, "request"));

	if (json_get(r, "score") && !json_get(r, "events")) {
		describe_score(out, a, r);
		return;
	}
	buf_printf(out, "%s: %s\n", word_at(a, r, "status"),
	    title          ? title
	        : verified ? "(no request)"
	                   : "not verified");
	if (json_get(r, "reason"))
		row(out, "reason", "%s", word_at(a, r, "reason"));
	if (json_get(r, "bulla"))
		row(out, "bulla", "%s", bulla_verdict(a, r));
	if (!verified)
		return;
	row(out, "seal", "%s", word_at(a, verified, "seal"));
	if (json_get(r, "context"))
		row(out, "asked", "%s, in %s", word_at(a, r, "context.time"),
		    word_at(a, r, "context.workspace"));
	describe_decision(out, a, r);
	if (json_at(r, "context.from"))
		row(out, "from", "receipt %.16s, %s", word_at(a, r, "context.from.receipt"),
		    word_at(a, r, "context.from.status"));
	if (json_at(r, "context.grade"))
		row(out, "grades", "receipt %.16s", word_at(a, r, "context.grade.receipt"));
	if (json_at(r, "context.replay"))
		row(out, "replays", "receipt %.16s", word_at(a, r, "context.replay.receipt"));
	if (json_get(r, "inputs"))
		describe_inputs(out, a, json_get(r, "inputs"));
	row_if(out, "omitted", inputs_omitted(a, r));
	if (json_at(r, "run.vm"))
		describe_vm(out, a, json_get(r, "run"));
	if (json_is_true(json_at(r, "run.started"))) {
		describe_run(out, a, json_get(r, "run"));
		describe_cell(out, a, json_get(r, "run"));
		describe_egress(out, a, json_at(r, "run.egress"));
		row(out, "unpinned", "%s",
		    json_count(unpinned) ? shell_words(a, unpinned) : "nothing");
	}
	row_if(out, "private", run_private(a, r));
	row_if(out, "outputs", run_quarantine(a, json_get(r, "run")));
	if (json_to_int(json_at(r, "run.outputs.files"), 0) && why_no_export(a, r))
		row(out, "export", "none: %s", why_no_export(a, r));
	row_if(out, "did", run_deed(a, json_get(r, "run")));
	describe_attempt(out, a, r);
	if (json_get(verified, "ledger"))
		row(out, "ledger", "entry %" PRId64 " of %s", number(verified, "ledger.index"),
		    word_at(a, verified, "ledger.origin"));
	else
		row(out, "ledger", "no proof of logging");
	if (json_get(verified, "witnessed"))
		row(out, "witness", "%s, at %s", shell_words(a, json_at(verified, "witnessed.by")),
		    word_at(a, verified, "witnessed.time"));
	if (json_get(verified, "bundle"))
		row(out, "bundle", "inputs %s, %" PRId64 " blob%s absent",
		    word_at(a, verified, "bundle.inputs"), number(verified, "bundle.absent.count"),
		    plural(number(verified, "bundle.absent.count")));
	row(out, "key", "%s", word_at(a, verified, "key"));
	if (json_get(verified, "certificate"))
		row(out, "issuer", "%s, for %s", word_at(a, verified, "certificate.issuer"),
		    word_at(a, verified, "certificate.name"));
}
