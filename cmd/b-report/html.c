/* The page. Its summary counts every result, but only so many get a section. */
#include "cmd/b-report/html.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/clock.h"
#include "common/base/codec.h"
#include "common/base/text.h"

enum {
	RUNS_SHOWN = 200, /* of each status, so that no number of passes crowds out a failure */
	KEYS_SHOWN = 8
};

static struct page {
	struct buf index, runs;
	struct timeline timeline;
	int64_t sections[STATUS_FORGED + 1], left_out;
	int64_t held, mediated, broken, logged, witnessed, retried, first, last;
	struct json *keys;
	bool more_keys;
} page = { .first = NEVER };

static void
count_key(const char *key)
{
	if (!page.keys)
		page.keys = json_new(&page.timeline.arena, JSON_ARRAY);
	if (json_has_text(page.keys, key))
		return;
	if (page.keys->n < KEYS_SHOWN)
		json_push_text(page.keys, key);
	else
		page.more_keys = true;
}

static void
count(const struct result *r)
{
	const struct json *verified = json_get(r->record, "verified");
	const char *seal = json_text_at(verified, "seal");
	int64_t time = time_at(r->record, "context.time");

	page.held += streq(seal, "held");
	page.mediated += streq(seal, "mediated");
	page.broken += streq(seal, "broken");
	page.logged += json_get(verified, "ledger") != NULL;
	page.witnessed += json_get(verified, "witnessed") != NULL;
	page.retried += r->status == STATUS_OK &&
	    number_at(verified, "attempts.number", number_at(r->record, "attempt.number", 0)) > 1;
	if (time >= 0) {
		page.first = min64(page.first, time);
		page.last = max64(page.last, time);
	}
	count_key(shown(r->arena, verified, "key"));
}

static void
add(struct buf *out UNUSED, const struct result *r)
{
	bool on_page = page.sections[r->status] < RUNS_SHOWN;

	if (r->record) {
		count(r);
		timeline_add(&page.timeline, r, on_page);
	}
	if (!on_page) {
		page.left_out++;
		return;
	}
	page.sections[r->status]++;
	markup(&page.index, "<li><b>%" PRId64 "</b> <a href=\"#run-%" PRId64 "\">%s</a> ",
	    r->number, r->number, r->name);
	put_badge(&page.index, r->status);
	buf_puts(&page.index, "</li>\n");
	put_run(&page.runs, r);
}

static void
put_verdict(struct buf *out, const struct totals *t)
{
	int64_t passed = t->by_status[STATUS_OK];

	if (passed < t->all)
		markup(out, "%" PRId64 " of %" PRId64 " did not pass", t->all - passed, t->all);
	else if (t->all > 1)
		markup(out, "All %" PRId64 " runs passed", t->all);
	else
		buf_puts(out, "The run passed");
}

static void
put_head(struct buf *out, const struct totals *t)
{
	struct digest style = digest_of(str(page_style));

	buf_puts(out,
	    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	    "base-uri 'none'; form-action 'none'; style-src 'sha256-");
	base64_encode(out, digest_bytes(&style));
	buf_puts(out,
	    "'\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	    "<title>bulkhead: ");
	put_verdict(out, t);
	buf_printf(out, "</title>\n<style>%s</style></head>\n", page_style);
}

static void
put_tile(struct buf *out, const char *tone, int64_t count, const char *label)
{
	markup(out, "<li class=\"%s\"><b>%" PRId64 "</b> %s</li>\n", count ? tone : "zero", count,
	    label);
}

static void
put_evidence(struct buf *out, int64_t verified)
{
	int64_t unended = timeline_unended(&page.timeline);

	char mediated[48] = "";
	if (page.mediated)
		snprintf(mediated, sizeof(mediated), "%" PRId64 " mediated, ", page.mediated);
	markup(out,
	    "<dl class=\"card\"><dt>seals</dt><dd>%" PRId64 " held, %s%" PRId64 " broken</dd>\n"
	    "<dt>ledger</dt><dd>%" PRId64 " of %" PRId64 " logged, %" PRId64 " witnessed</dd>\n",
	    page.held, mediated, page.broken, page.logged, verified, page.witnessed);
	if (page.retried)
		markup(out,
		    "<dt>retries</dt><dd>%" PRId64 " passed, but not at the first attempt</dd>\n",
		    page.retried);
	if (unended)
		markup(
		    out, "<dt>unended</dt><dd>%" PRId64 " began and never ended</dd>\n", unended);
	if (page.first != NEVER)
		markup(out, "<dt>asked</dt><dd>%s%s%s</dd>\n", timestamp(page.first).s,
		    page.last > page.first ? " to " : "",
		    page.last > page.first ? timestamp(page.last).s : "");
	buf_puts(out, "<dt>signed by</dt>");
	for (size_t i = 0; i < json_count(page.keys); i++)
		markup(out, "<dd>%s</dd>\n", json_to_text(json_item(page.keys, i)));
	markup(out, page.more_keys ? "<dd>and others</dd></dl>\n" : "</dl>\n");
}

static void
put_summary(struct buf *out, const struct totals *t)
{
	int64_t passed = t->by_status[STATUS_OK], failed = t->by_status[STATUS_FAILED];

	markup(out, "<header class=\"%s\"><p class=\"brand\">bulkhead report</p><h1>",
	    t->worst == STATUS_OK ? "good" : "bad");
	put_verdict(out, t);
	buf_puts(out,
	    "</h1>\n<p class=\"note\">This page is a report, not the evidence: nobody signed it, "
	    "and "
	    "anyone can edit it. To be sure, run <code>b-verify</code> on the receipts or the "
	    "bundle, with a key that you trust.</p></header>\n<ul class=\"tiles\">\n");
	put_tile(out, "good", passed, "passed");
	put_tile(out, "bad", failed, "failed");
	put_tile(out, "warn", t->all - passed - failed - t->unverified, "other trouble");
	put_tile(out, "bad", t->unverified, "not verified");
	buf_puts(out, "</ul>\n");
	if (t->all > t->unverified)
		put_evidence(out, t->all - t->unverified);
}

static void
end(struct buf *out, const struct totals *t)
{
	put_head(out, t);
	buf_puts(out, "<body><main>\n");
	put_summary(out, t);
	put_timeline(out, &page.timeline);
	markup(out, "<h2 id=\"runs\">Run%s</h2>\n", plural(t->all));
	if (page.left_out)
		markup(out,
		    "<p class=\"cut\">The list is cut at %" PRId64
		    " of each status: it leaves out %" PRId64
		    ". The TAP and JUnit reports have them all.</p>\n",
		    (int64_t)RUNS_SHOWN, page.left_out);
	if (t->all > 1)
		buf_printf(out, "<ol class=\"card index\">\n%s</ol>\n", buf_cstr(&page.index));
	output_flush(out);
	output_flush(&page.runs);
	buf_puts(out,
	    "<footer class=\"note\">A wall is <i>observed</i> if it was checked from outside the "
	    "cell, and <i>reported</i> if there is only the word of what built it. What is "
	    "<i>unpinned</i> could be read by the run, and no digest covers it. Times are in UTC. "
	    "Made by b-report " BULKHEAD_VERSION ".</footer>\n</main></body></html>\n");
	buf_free(&page.index);
	buf_free(&page.runs);
	arena_free(&page.timeline.arena);
	page = (struct page){ .first = NEVER };
}

const struct format html_format = { add, end };
