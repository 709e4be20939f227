/* JUnit XML. The counts come first, so the cases wait in memory. */
#include <inttypes.h>
#include <stdlib.h>

#include "cmd/b-report/report.h"

/*
 * Some CI systems keep one case of each name, which would let a later pass hide a failure.
 * So a name that repeats gets a number.
 */
struct name {
	struct digest digest;
	size_t end; /* in `cases` */
	int64_t repeats;
};

static struct buf cases, names;
static int64_t total_ms;

static void
put_seconds(struct buf *out, int64_t ms)
{
	buf_printf(out, " time=\"%" PRId64 ".%03" PRId64 "\"", ms / 1000, ms % 1000);
}

static void
put_facts(const struct result *r)
{
	for (size_t i = 0; i < r->fact_count; i++)
		markup(&cases, "%s: %s\n", r->facts[i].label, r->facts[i].text);
}

static void
add(struct buf *out UNUSED, const struct result *r)
{
	const char *element = r->status == STATUS_FAILED ? "failure" : "error";
	int64_t ms = max64(number_at(r->record, "run.wall_ms", 0), 0);
	size_t start = cases.n;

	markup(&cases, "<testcase classname=\"%s\" name=\"%s",
	    r->task && *r->task ? r->task : "bulkhead", r->name);

	struct name name = { digest_of(str_from(buf_str(&cases), start)), cases.n, 0 };
	buf_put(&names, bytes(&name, sizeof(name)));
	buf_putc(&cases, '"');
	put_seconds(&cases, ms);
	total_ms = min64(total_ms + ms, JSON_INT_MAX);
	if (r->status == STATUS_OK) {
		element = "system-out";
		markup(&cases, ">\n<%s>", element);
	} else {
		markup(&cases, ">\n<%s type=\"%s\" message=\"%s\">%s: %s\n", element,
		    status_name(r->status), r->reason, status_name(r->status), r->reason);
	}
	put_facts(r);
	markup(&cases, "</%s>\n</testcase>\n", element);
}

static int
by_place(const void *a, const void *b)
{
	const struct name *x = a, *y = b;

	return (x->end > y->end) - (x->end < y->end);
}

static int
by_name(const void *a, const void *b)
{
	int order = memcmp(a, b, sizeof(struct digest));

	return order ? order : by_place(a, b);
}

static void
put_cases(struct buf *out)
{
	struct name *list = (void *)buf_cstr(&names);
	size_t count = names.n / sizeof(*list), done = 0;

	qsort(list, count, sizeof(*list), by_name);
	for (size_t i = 1; i < count; i++)
		if (digest_eq(list[i].digest, list[i - 1].digest))
			list[i].repeats = list[i - 1].repeats + 1;
	qsort(list, count, sizeof(*list), by_place);
	for (size_t i = 0; i < count; done = list[i++].end) {
		buf_put(out, bytes(cases.p + done, list[i].end - done));
		if (list[i].repeats)
			markup(out, " (%" PRId64 ")", list[i].repeats + 1);
		output_drain(out);
	}
	buf_put(out, str_from(buf_str(&cases), done));
}

static void
open_element(struct buf *out, const char *element, const struct totals *t)
{
	int64_t failures = t->by_status[STATUS_FAILED];

	markup(out,
	    "<%s name=\"bulkhead\" tests=\"%" PRId64 "\" failures=\"%" PRId64 "\" errors=\"%" PRId64
	    "\"",
	    element, t->all, failures, t->all - failures - t->by_status[STATUS_OK]);
	put_seconds(out, total_ms);
}

static void
end(struct buf *out, const struct totals *totals)
{
	buf_puts(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
	open_element(out, "testsuites", totals);
	buf_puts(out, ">\n");
	open_element(out, "testsuite", totals);
	buf_puts(out, " skipped=\"0\">\n");
	put_cases(out);
	buf_puts(out, "</testsuite>\n</testsuites>\n");
	buf_free(&cases);
	buf_free(&names);
	total_ms = 0;
}

const struct format junit_format = { add, end };
