#include "common/record/ending.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "common/deployment/deployment.h"
#include "common/json/words.h"

const char *
request_title(struct arena *arena, const struct json *request)
{
	const char *resource = json_to_name(arena, json_get(request, "resource")),
	           *method = json_text_at(request, "method");
	AUTO_BUF struct buf text = { 0 };

	if (json_count(json_get(request, "argv")))
		return shell_words(arena, json_get(request, "argv"));
	if (!resource)
		return NULL;
	/* In brackets, which a command's first word would have quotes round. */
	buf_printf(&text, "[%s] %s%s", word_at(arena, request, "op"), method ? method : "",
	    method ? " " : "");
	text_quote(&text, str(resource));
	return arena_str(arena, buf_str(&text));
}

const char *
record_domain(struct arena *arena, const struct json *record)
{
	const char *name = json_text_at(record, "context.domain"),
	           *root = json_text_at(record, "decision.domain.root");

	return name && root && !streq(name, root) ? arena_printf(arena, "%s, under %s", name, root)
	                                          : name;
}

const char *
record_labels(struct arena *arena, const struct json *record)
{
	return comma_words(arena, json_at(record, "run.labels"),
	    comma_words(arena, json_at(record, "decision.labels"),
	        comma_words(arena, json_at(record, "context.labels"), NULL)));
}

const char *
decision_tightening(struct arena *arena, const struct json *record)
{
	const struct json *tightened = json_at(record, "decision.tightened");
	const char *reason = json_to_name(arena, json_get(tightened, "reason"));

	if (!tightened)
		return NULL;
	if (streq(reason, json_text_at(record, "reason")))
		reason = NULL;
	return arena_printf(arena, "to %s, by the %s%s%s",
	    word_at(arena, record, "decision.verdict"), word_at(arena, tightened, "by"),
	    reason ? ": " : "", reason ? reason : "");
}

const char *
rule_verdict(struct arena *arena, const struct json *record)
{
	const char *rule = json_to_name(arena, json_at(record, "decision.rule"));

	return arena_printf(arena, "%s by %s%s",
	    word_at(arena, record,
	        json_at(record, "decision.tightened") ? "decision.tightened.from"
	                                              : "decision.verdict"),
	    rule ? "rule " : "", rule ? rule : "default");
}

const char *
approval_in_words(struct arena *arena, const struct json *record)
{
	const struct json *found = json_at(record, "verified.approval");

	return found
	    ? arena_printf(arena, "%s, from %s%s", word_at(arena, found, "answer"),
	          comma_words(arena, json_get(found, "by"), "nobody"),
	          json_is_true(json_get(found, "trusted")) ? "" : "; whose that is was not checked")
	    : NULL;
}

const char *
run_deed(struct arena *arena, const struct json *run)
{
	const struct json *child = json_get(run, "child"), *delivery = json_get(run, "delivery"),
	                  *hosts = json_get(child, "hosts");

	if (child)
		return arena_printf(arena, "made domain %s; capabilities: %s; hosts: %s",
		    word_at(arena, child, "name"),
		    comma_words(arena, json_get(child, "capabilities"), "none"),
		    json_is(hosts, JSON_NULL) ? "any" : comma_words(arena, hosts, "none"));
	if (json_get(run, "secret"))
		return arena_printf(
		    arena, "gave the value of secret %s", word_at(arena, run, "secret.name"));
	if (json_at(run, "tool.answer"))
		return arena_printf(arena, "called the tool, which answered%s in %" PRId64 " bytes",
		    json_is_true(json_at(run, "tool.error")) ? " with an error" : "",
		    json_to_int(json_at(run, "tool.answer.bytes"), 0));
	if (json_get(run, "tool"))
		return "called the tool, and had no answer";
	if (delivery)
		return arena_printf(arena, "delivered message %" PRId64 " to %s; labels: %s",
		    json_to_int(json_get(delivery, "number"), -1), word_at(arena, delivery, "to"),
		    comma_words(arena, json_get(delivery, "labels"), "none"));
	return NULL;
}

const char *
run_quarantine(struct arena *arena, const struct json *run)
{
	if (!json_get(run, "quarantined"))
		return NULL;
	if (!json_get(run, "tripped"))
		return "quarantined, since they could not be searched for canaries";
	return arena_printf(arena, "quarantined, since the canary %s turned up in %s",
	    word_at(arena, run, "tripped.canary"), word_at(arena, run, "tripped.where"));
}

static const char *
bound(struct arena *arena, const struct json *record, const char *path)
{
	const struct json *n = json_at(record, path);

	return json_is(n, JSON_INT) ? arena_printf(arena, "%" PRId64, n->integer)
	                            : word_at(arena, record, path);
}

const char *
run_private(struct arena *arena, const struct json *record)
{
	const char *path = word_at(arena, record, "run.private.path");

	if (json_at(record, "verified.range"))
		return arena_printf(arena, "%s, proved to be from %s to %s", path,
		    bound(arena, record, "verified.range.min"),
		    bound(arena, record, "verified.range.max"));
	return json_at(record, "run.private")
	    ? arena_printf(arena, "%s, with %s", path,
	          json_get(record, "range") ? "a commitment and no proof" : "no commitment")
	    : NULL;
}

const char *
run_vm(struct arena *arena, const struct json *run)
{
	const char *accel = word_at(arena, run, "vm.accel");

	if (!json_get(run, "vm"))
		return NULL;
	return arena_printf(
	    arena, "a VM under %.20s%s", accel, streq(accel, "tcg") ? " (software emulation)" : "");
}

const char *
run_vm_images(struct arena *arena, const struct json *run)
{
	AUTO_BUF struct buf text = { 0 };

	for (enum vm_image i = 0; i < VM_IMAGES; i++)
		buf_printf(&text, "%s%s %.16s", i ? ", " : "", vm_image_names[i],
		    word_at(arena, json_get(json_get(run, "vm"), vm_image_names[i]), "sha256"));
	return arena_str(arena, buf_str(&text));
}

const char *
run_ending(struct arena *arena, const struct json *run)
{
	const char *end = json_text_at(run, "end");
	int64_t ms = json_to_int(json_get(run, "wall_ms"), 0);
	AUTO_BUF struct buf text = { 0 };

	buf_puts(&text, end ? end : "?");
	if (streq(end, "signal") && json_text_at(run, end)) /* bulla may give a name */
		buf_printf(&text, " %s", json_text_at(run, end));
	else if (streq(end, "exit") || streq(end, "signal"))
		buf_printf(&text, " %" PRId64, json_to_int(json_get(run, end), -1));
	if (ms < 60000)
		buf_printf(&text, ", %" PRId64 ".%03" PRId64 " s", ms / 1000, ms % 1000);
	else
		buf_printf(&text, ", %" PRId64 "m %" PRId64 "s", ms / 60000, ms / 1000 % 60);
	return arena_str(arena, buf_str(&text));
}

const char *
bulla_verdict(struct arena *arena, const struct json *record)
{
	const struct json *bulla = json_get(record, "bulla"),
	                  *claim = json_at(bulla, "body.seal_ok");
	int64_t dropped = json_to_int(json_get(bulla, "dropped"), 0);
	bool held = streq(json_text_at(bulla, "seal"), "held");
	AUTO_BUF struct buf text = { 0 };

	if (!json_is_true(json_get(bulla, "intact")))
		return "not intact by bulla's rules";
	buf_printf(&text, "intact, seal %s by bulla's rules", held ? "held" : "broken");
	if (claim && json_is_true(claim) != held)
		buf_puts(&text, "; its seal_ok says otherwise");
	if (dropped > 0)
		buf_printf(
		    &text, "; %" PRId64 " unsigned member%s dropped", dropped, plural(dropped));
	return arena_str(arena, buf_str(&text));
}

const char *
inputs_omitted(struct arena *arena, const struct json *record)
{
	const struct json *paths = json_at(record, "inputs.omitted.paths");
	int64_t count = json_to_int(json_at(record, "inputs.omitted.count"), 0);

	return count
	    ? arena_printf(arena, "%" PRId64 " path%s: %s%s", count, plural(count),
	          shell_words(arena, paths), count > (int64_t)json_count(paths) ? " ..." : "")
	    : NULL;
}
