/* The summary for people. Every word of it may come from a hostile hand, and is escaped. */
#include "common/base/text.h"

#include <inttypes.h>

#include "cmd/b-verify/verify.h"
#include "common/record/ending.h"

enum {
	OUTPUTS_SHOWN = 10
};

static void PRINTF(3, 4) row(struct buf *out, const char *label, const char *format, ...)
{
	AUTO_BUF struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	buf_printf(out, "  %-9s", label);
	text_escape(out, buf_str(&text));
	buf_putc(out, '\n');
}

static const char *
word(struct arena *arena, const struct json *v, const char *path)
{
	const char *text = json_to_name(arena, json_at(v, path));

	return text ? text : "?";
}

static int64_t
number(const struct json *v, const char *path)
{
	return json_to_int(json_at(v, path), 0);
}

static const char *
words(struct arena *arena, const struct json *list)
{
	AUTO_BUF struct buf text = { 0 };

	for (size_t i = 0; i < json_count(list); i++) {
		buf_puts(&text, i ? " " : "");
		text_quote(&text, json_to_bytes(arena, json_item(list, i)));
	}
	return arena_str(arena, buf_str(&text));
}

static void
describe_inputs(struct buf *out, struct arena *a, const struct json *inputs)
{
	row(out, "inputs", "%" PRId64 " file%s, source %.16s", number(inputs, "files"),
	    plural(number(inputs, "files")), word(a, inputs, "source"));
	if (json_get(inputs, "excluded"))
		row(out, "excluded", "%s", words(a, json_get(inputs, "excluded")));
	if (json_get(inputs, "archive"))
		row(out, "archive", "sha256 %.16s", word(a, inputs, "archive.sha256"));
	if (json_get(inputs, "image"))
		row(out, "image", "%s, %" PRId64 " file%s, sha256 %.16s",
		    word(a, inputs, "image.format"), number(inputs, "image.files"),
		    plural(number(inputs, "image.files")), word(a, inputs, "image.sha256"));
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
		row(out, "waived", "%s", words(a, waived));
	for (size_t i = 0; i < json_count(caches); i++)
		row(out, "cache", "%s at %s", word(a, json_item(caches, i), "name"),
		    word(a, json_item(caches, i), "path"));
}

static void
describe_run(struct buf *out, struct arena *a, const struct json *run)
{
	const struct json *list = json_at(run, "outputs.declared.list");
	int64_t changed = number(run, "outputs.files"),
	        declared = number(run, "outputs.declared.files");
	size_t shown = (size_t)min64((int64_t)json_count(list), OUTPUTS_SHOWN);

	row(out, "ended", "%s", run_ending(a, run));
	row(out, "exe", "%s, sha256 %.16s", word(a, run, "exe.path"), word(a, run, "exe.sha256"));
	row(out, "streams", "%" PRId64 " bytes in, %" PRId64 " out, %" PRId64 " on stderr%s",
	    number(run, "stdin.bytes"), number(run, "stdout.bytes"), number(run, "stderr.bytes"),
	    json_at(run, "stdout.cut") || json_at(run, "stderr.cut") ? "; the stored copy is cut"
	                                                             : "");
	if (changed)
		row(out, "changed", "%" PRId64 " file%s, root %.16s", changed, plural(changed),
		    word(a, run, "outputs.root"));
	for (size_t i = 0; i < shown; i++)
		row(out, "output", "%s, sha256 %.16s", word(a, json_item(list, i), "path"),
		    word(a, json_item(list, i), "sha256"));
	if (declared > (int64_t)shown)
		row(out, "output", "and %" PRId64 " more", declared - (int64_t)shown);
}

void
summary_for_people(struct buf *out, struct arena *a, const struct json *r)
{
	const struct json *verified = json_get(r, "verified"), *argv = json_at(r, "request.argv");
	const struct json *unpinned = json_get(verified, "unpinned");
	const char *rule = json_text_at(r, "decision.rule");

	buf_printf(out, "%s: %s\n", word(a, r, "status"),
	    argv           ? words(a, argv)
	        : verified ? "(no request)"
	                   : "not verified");
	if (json_get(r, "reason"))
		row(out, "reason", "%s", word(a, r, "reason"));
	if (!verified)
		return;
	row(out, "seal", "%s", word(a, verified, "seal"));
	if (json_get(r, "context"))
		row(out, "asked", "%s, in %s", word(a, r, "context.time"),
		    word(a, r, "context.workspace"));
	if (json_get(r, "decision"))
		row(out, "policy", "%s by %s%s, sha256 %.16s", word(a, r, "decision.verdict"),
		    rule ? "rule " : "", rule ? rule : "default",
		    word(a, r, "decision.policy.sha256"));
	if (json_at(r, "context.from"))
		row(out, "from", "receipt %.16s, %s", word(a, r, "context.from.receipt"),
		    word(a, r, "context.from.status"));
	if (json_get(r, "inputs"))
		describe_inputs(out, a, json_get(r, "inputs"));
	if (json_is_true(json_at(r, "run.started"))) {
		describe_run(out, a, json_get(r, "run"));
		describe_cell(out, a, json_get(r, "run"));
		row(out, "unpinned", "%s", json_count(unpinned) ? words(a, unpinned) : "nothing");
	}
	if (json_get(r, "attempt"))
		row(out, "attempt", "number %" PRId64, number(r, "attempt.number"));
	if (json_get(verified, "ledger"))
		row(out, "ledger", "entry %" PRId64 " of %s", number(verified, "ledger.index"),
		    word(a, verified, "ledger.origin"));
	else
		row(out, "ledger", "no proof of logging");
	row(out, "key", "%s", word(a, verified, "key"));
}
