/* b-run's last words, and its exit status. */
#include <inttypes.h>

#include "cmd/b-run/run.h"
#include "common/authority/fixed.h"
#include "common/base/error.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/receipt/receipt.h"
#include "common/record/ending.h"

int
outcome_status(const struct json *record)
{
	const struct json *run = json_get(record, "run");
	const char *end = json_text_at(run, "end");
	enum status status;

	if (!status_parse(json_text_at(record, "status"), &status))
		return EXIT_TROUBLE;
	if (status == STATUS_OK && signal_caught() &&
	    (json_at(run, "stdout.detached") || json_at(run, "stderr.detached")))
		return EXIT_SIGNAL +
		    signal_caught(); /* the command did well, but not all was shown */
	if (status != STATUS_FAILED)
		return status == STATUS_OK     ? 0
		    : status == STATUS_REFUSED ? EXIT_REFUSED
		                               : EXIT_TROUBLE;
	if (streq(end, "exit")) /* 1 if the command did well but an output is missing */
		return json_to_int(json_get(run, "exit"), 0) ? (int)json_get(run, "exit")->integer
		                                             : 1;
	if (streq(end, "timeout"))
		return EXIT_TIMEOUT;
	if (streq(end, "not-found"))
		return EXIT_NOT_FOUND;
	if (streq(end, "not-executable"))
		return EXIT_REFUSED;
	if (signal_caught() && !streq(end, "signal"))
		return EXIT_SIGNAL + signal_caught();
	return EXIT_SIGNAL + (int)json_to_int(json_get(run, "signal"), SIGTERM);
}

static const char *
quoted(struct arena *arena, const char *before, const char *word)
{
	AUTO_BUF struct buf text = { 0 };

	if (!word)
		return "";
	buf_puts(&text, before);
	text_quote(&text, str(word));
	return arena_str(arena, buf_str(&text));
}

static const char *
why_held(const struct json *record)
{
	if (json_at(record, "run.quarantined"))
		return "the run is quarantined";
	return streq(json_text_at(record, "run.end"), "frozen") ? "a freeze ended the run" : NULL;
}

static void
tell_unexported(struct arena *a, const struct outcome *o)
{
	const struct json *grant = json_at(o->record, "decision.grant.export");
	int64_t count = json_to_int(json_at(o->record, "run.outputs.undeclared"), 0);
	const char *were = count == 1 ? "file was" : "files were",
	           *why = why_no_export(a, o->record);
	bool applied = json_is_true(json_get(grant, "apply"));
	const char *held = why ? NULL : why_held(o->record);

	if (count == 0 || o->is_replay || (applied && !held))
		return;
	if (held)
		say("%" PRId64 " changed %s not exported, since %s; see b-domain-release(1)", count,
		    were, held);
	else if (why)
		say("%" PRId64 " changed %s not exported, since %s", count, were, why);
	else if (!is_fixed_tool(o->record))
		say("%" PRId64 " changed %s not exported; to export: %sb-export%s --apply%s", count,
		    were, o->key ? arena_printf(a, "%s ", quoted(a, "BULKHEAD_KEY=", o->key)) : "",
		    quoted(a, " -C ", o->dir),
		    receipt_is_stream(o->receipt)
		        ? " RECEIPT"
		        : quoted(a, *o->receipt == '-' ? " ./" : " ", o->receipt));
}

static void
tell_sandbox(const struct json *record)
{
	const char *reason = json_text_at(record, "decision.tightened.reason");

	if (!streq(json_text_at(record, "decision.verdict"), "sandbox"))
		return;
	if (request_op(json_get(record, "request")) == OP_EXEC)
		say("the verdict was sandbox: no network, none of your variables, and no export");
	if (reason)
		say("%s", reason);
}

/* Few programs show what a proxy said when it refused them. */
static void
tell_refusals(const struct json *record)
{
	const struct json *lists[] = { json_at(record, "run.egress.refusals"),
		json_at(record, "run.egress.notices") };

	for (size_t l = 0; !is_fetch(record) && l < LEN(lists); l++)
		for (size_t i = 0; i < json_count(lists[l]); i++)
			say("%s", json_to_text(json_item(lists[l], i)));
}

void
outcome_tell(struct arena *a, const struct outcome *o)
{
	const struct json *run = json_get(o->record, "run");
	const char *status = json_text_at(o->record, "status"),
	           *reason = json_text_at(o->record, "reason");
	const char *seal = json_text_at(o->record, "verified.seal");
	bool started = json_is_true(json_get(run, "started")), failed = streq(status, "failed");

	/* A command that fails, or loses its reader, has said what it has to say. */
	bool own_doing = failed &&
	    (json_to_int(json_get(run, "exit"), 0) ||
	        json_to_int(json_get(run, "signal"), 0) == SIGPIPE) &&
	    !streq(json_text_at(run, "end"), "timeout") && json_get(run, "outputs") &&
	    !json_get(run, "limit");
	tell_refusals(o->record);
	if (reason && (!own_doing || is_fetch(o->record)))
		say("%s%s%s", failed ? "" : status, failed ? "" : ": ", reason);
	if (streq(json_text_at(run, "end"), "not-found") && !json_at(o->record, "inputs.image"))
		(o->vm ? hint_at_guest : hint_at_tool)(
		    a, json_to_name(a, json_item(json_at(o->record, "request.argv"), 0)));
	if (o->vm && o->may_park && reason && !strncmp(reason, "parked ", strlen("parked ")))
		say("a parked request names no runner, so give%s again with --resume",
		    quoted(a, " --vm ", o->vm));
	if (o->quiet || !seal || !o->receipt)
		return;
	tell_sandbox(o->record);
	if (started && inputs_omitted(a, o->record))
		say("the snapshot omits what is unreadable, private or no plain file; %s",
		    inputs_omitted(a, o->record));
	if (started && o->may_park)
		say("the policy asked for no approval, so nothing was parked");
	if (started && run_vm(a, run))
		say("in %s: %s; " GUESTS_WORD, run_vm(a, run), run_vm_images(a, run));
	if (json_at(o->record, "run.private") && !json_get(o->record, "range") && !reason)
		say("the private output has no commitment; for one, give --private too");
	tell_unexported(a, o);
	if (streq(json_text_at(run, "end"), "done"))
		say("%s %s: done, receipt %s", json_text_at(o->record, "request.op"),
		    request_target(a, json_get(o->record, "request")), o->receipt);
	else
		say("seal %s, %s, receipt %s", seal, started ? run_ending(a, run) : "nothing ran",
		    o->receipt);
}
