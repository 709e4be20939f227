/* What each format says of a record, as labels and lines of text. */
#include <inttypes.h>

#include "cmd/b-report/report.h"
#include "common/base/text.h"
#include "common/deployment/deployment.h"
#include "common/json/words.h"
#include "common/record/ending.h"

static void PRINTF(3, 4) fact(struct result *r, const char *label, const char *format, ...)
{
	AUTO_BUF struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	if (r->fact_count < LEN(r->facts))
		r->facts[r->fact_count++] = (struct fact){ .label = label,
			.text = clip(r->arena, buf_str(&text), TEXT_SHOWN) };
}

static const char *
at(const struct result *r, const char *path)
{
	return shown(r->arena, r->record, path);
}

static bool
has(const struct result *r, const char *path)
{
	const struct json *value = json_at(r->record, path);

	return value && value->type != JSON_NULL;
}

static void
fact_if_there(struct result *r, const char *label, const char *path)
{
	if (has(r, path))
		fact(r, label, "%s", at(r, path));
}

static void
fact_if(struct result *r, const char *label, const char *text)
{
	if (text)
		fact(r, label, "%s", text);
}

static const char *
words_at(const struct result *r, const char *path)
{
	const struct json *list = json_at(r->record, path);

	return json_is(list, JSON_ARRAY) ? shell_words(r->arena, list) : at(r, path);
}

static void
add_request(struct result *r)
{
	const char *command = request_title(r->arena, json_get(r->record, "request"));
	int64_t files = number_at(r->record, "inputs.files", 0);

	if (command && !strstr(r->name, command))
		fact(r, has(r, "request.argv") ? "command" : "request", "%s", command);
	if (has(r, "bulla.body.grade"))
		fact(r, "grader", "%s", words_at(r, "bulla.body.grade.command"));
	fact_if_there(r, "task", "context.task");
	fact_if_there(r, "asked", "context.time");
	fact_if_there(r, "actor", "context.actor");
	fact_if(r, "domain", record_domain(r->arena, r->record));
	fact_if(r, "labels", record_labels(r->arena, r->record));
	fact_if_there(r, "workspace", "context.workspace");
	fact_if_there(r, "dir", "request.dir");
	fact_if_there(r, "cwd", "request.cwd");
	if (has(r, "decision.verdict"))
		fact(r, "verdict", "%s", rule_verdict(r->arena, r->record));
	fact_if(r, "stricter", decision_tightening(r->arena, r->record));
	fact_if_there(r, "policy", "decision.policy.sha256");
	fact_if_there(r, "follows", "context.from.receipt");
	fact_if_there(r, "grades", "context.grade.receipt");
	fact_if_there(r, "grader", "inputs.grade.grader");
	fact_if_there(r, "git sealed to", "inputs.git_sealed.mode");
	fact_if_there(r, "replays", "context.replay.receipt");
	if (has(r, "inputs"))
		fact(r, "inputs", "%" PRId64 " file%s, %s", files, plural(files),
		    shown_size(r->arena, number_at(r->record, "inputs.bytes", -1)));
	fact_if(r, "omitted", inputs_omitted(r->arena, r->record));
	fact_if_there(r, "source", "inputs.source");
	fact_if_there(r, "commit", "inputs.commit");
	fact_if_there(r, "image", "inputs.image.sha256");
}

static void
add_run(struct result *r)
{
	const struct json *run = json_get(r->record, "run");

	fact(r, "ended", "%s", run_ending(r->arena, run));
	fact_if_there(r, "executable", "run.exe.path");
	fact(r, "streams", "%s out, %s on stderr",
	    shown_size(r->arena, number_at(run, "stdout.bytes", -1)),
	    shown_size(r->arena, number_at(run, "stderr.bytes", -1)));
	if (has(r, "run.system"))
		fact(r, "system", "%s, Linux %s, %s", shown_or(r->arena, run, "system.os", "image"),
		    at(r, "run.system.kernel"), at(r, "run.system.arch"));
}

static void
add_vm(struct result *r)
{
	const struct json *run = json_get(r->record, "run");

	fact(r, "runner", "%s%s", run_vm(r->arena, run),
	    has(r, "run.isolation") ? "; " GUESTS_WORD : "");
	fact_if_there(r, "deployment", "run.vm.deployment.sha256");
	for (enum vm_image i = 0; i < VM_IMAGES; i++)
		fact_if_there(r, arena_printf(r->arena, "guest %s", vm_image_names[i]),
		    arena_printf(r->arena, "run.vm.%s.sha256", vm_image_names[i]));
	if (json_count(json_at(run, "vm.guest_reported")))
		fact(r, "guest reported", "%s", words_at(r, "run.vm.guest_reported"));
}

static void
add_attempt(struct result *r)
{
	if (has(r, "verified.attempts.number"))
		fact(r, "attempt", "%s of %s in the ledger", at(r, "verified.attempts.number"),
		    at(r, "verified.attempts.count"));
	else if (has(r, "verified.attempts"))
		fact(r, "attempt", "not logged beforehand; the ledger has %s of this task",
		    at(r, "verified.attempts.count"));
	else if (has(r, "attempt"))
		fact(r, "attempt", "%s, by its own account", at(r, "attempt.number"));
	if (has(r, "verified.attempt_witnessed"))
		fact(r, "announced", "to %s at %s, before it ran",
		    words_at(r, "verified.attempt_witnessed.by"),
		    at(r, "verified.attempt_witnessed.time"));
}

static void
add_evidence(struct result *r)
{
	const char *unpinned = words_at(r, "verified.unpinned");

	fact(r, "seal", "%s", at(r, "verified.seal"));
	if (!streq(at(r, "verified.seal"), "none"))
		fact(r, "unpinned", "%s", *unpinned ? unpinned : "nothing");
	fact(r, "key", "%s", at(r, "verified.key"));
	if (has(r, "verified.certificate"))
		fact(r, "certificate", "for %s, by %s, from %s until %s",
		    at(r, "verified.certificate.name"), at(r, "verified.certificate.issuer"),
		    at(r, "verified.certificate.from"), at(r, "verified.certificate.until"));
	if (has(r, "verified.ledger"))
		fact(r, "ledger", "entry %s of %s", at(r, "verified.ledger.index"),
		    at(r, "verified.ledger.origin"));
	else
		fact(r, "ledger", "no proof of logging");
	if (has(r, "verified.witnessed"))
		fact(r, "witness", "%s, at %s", words_at(r, "verified.witnessed.by"),
		    at(r, "verified.witnessed.time"));
	else
		fact(r, "witness", "none");
	add_attempt(r);
	if (has(r, "verified.bundle"))
		fact(r, "bundle", "inputs %s", at(r, "verified.bundle.inputs"));
	if (number_at(r->record, "verified.bundle.absent.count", 0) > 0)
		fact(r, "absent", "%s of the parts that it names, from the bundle",
		    at(r, "verified.bundle.absent.count"));
	fact(r, "receipt", "%s", at(r, "verified.receipt"));
}

void
facts_add(struct result *r, const struct json *line)
{
	if (r->record)
		add_request(r);
	if (json_is_true(json_at(r->record, "run.started")))
		add_run(r);
	if (has(r, "run.vm"))
		add_vm(r);
	fact_if(r, "approval", approval_in_words(r->arena, r->record));
	fact_if(r, "private", run_private(r->arena, r->record));
	fact_if(r, "outputs", run_quarantine(r->arena, json_get(r->record, "run")));
	fact_if(r, "did", run_deed(r->arena, json_get(r->record, "run")));

	size_t first = r->fact_count;
	if (json_get(line, "bulla"))
		fact(r, "bulla", "%s", bulla_verdict(r->arena, line));
	if (r->record)
		add_evidence(r);
	else if (json_get(line, "line"))
		fact(r, "digest", "%s", shown(r->arena, line, "line.sha256"));
	for (size_t i = first; i < r->fact_count; i++)
		r->facts[i].evidence = true;
}
