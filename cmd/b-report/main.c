#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <strings.h>

#include "cmd/b-report/report.h"
#include "common/base/cli.h"
#include "common/base/file.h"
#include "common/record/filter.h"
#include "common/walls/landlock.h"

enum {
	FLAG_TAP = FLAG_LONG,
	FLAG_JUNIT,
	FLAG_HTML
};

static const struct flag flags[] = {
	{ FLAG_TAP, "tap", NULL, "write TAP, which is the default" },
	{ FLAG_JUNIT, "junit", NULL, "write JUnit XML" },
	{ FLAG_HTML, "html", NULL, "write one HTML page" },
	{ 'o', "output", "FILE", "write here; a name in .html or .xml chooses the format" },
	QUIET_FLAG,
	{ 0 },
};

struct report {
	const struct format *format;
	bool quiet;
	struct totals totals;
	struct arena arena;
	struct buf out;
};

static void
add(struct report *report, struct result *r)
{
	struct totals *t = &report->totals;

	r->number = ++t->all;
	t->by_status[r->status]++;
	t->unverified += !r->record;
	t->worst = r->status > t->worst ? r->status : t->worst;
	report->format->add(&report->out, r);
	output_drain(&report->out);
	arena_reset(&report->arena);
}

static void
add_line(struct report *report, const char *file, struct line line)
{
	struct result r = { .arena = &report->arena };
	const char *place = arena_printf(
	    r.arena, "%s%sline %" PRId64, file ? file : "", file ? ": " : "", line.number);

	if (!result_read(&r, line)) {
		result_fail(&r);
		if (!report->quiet)
			say("%s: %s: %s", place, status_name(r.status), r.reason);
	}
	if (!r.record)
		r.name = clip(
		    r.arena, str(arena_printf(r.arena, "not verified: %s", place)), NAME_SHOWN);
	add(report, &r);
}

static bool
read_lines(struct report *report, const char *file, struct lines *in)
{
	int64_t before = report->totals.all;

	while (!in->ended) {
		output_flush(&report->out);
		if (!lines_fill(in))
			return fail(STATUS_INVALID, "%s", strerror(errno));
		if (in->rows == 0 && is_tar(buf_str(&in->data)))
			return fail(STATUS_INVALID,
			    "a bundle that has not been verified; run b-verify FILE | b-report");
		for (struct line line; lines_next(in, &line);)
			add_line(report, file, line);
	}
	return report->totals.all > before || fail(STATUS_INVALID, "no input");
}

/* An input that is missing or empty goes in the report too, for those who see no exit status. */
static void
read_file(struct report *report, const char *path)
{
	const char *file = streq(path, "-") ? NULL : path;
	AUTO_CLOSE int fd = file ? open(file, O_RDONLY | O_NOCTTY | O_CLOEXEC) : -1;
	struct lines in = { .fd = file ? fd : 0, .documents = true };

	if (in.fd < 0)
		error_set(STATUS_INVALID, "%s", strerror(errno));
	if (in.fd < 0 || !read_lines(report, file, &in)) {
		struct result r = { .arena = &report->arena,
			.name =
			    clip(&report->arena, str(file ? file : "standard input"), NAME_SHOWN) };

		result_fail(&r);
		say("%s%s%s", file ? file : "", file ? ": " : "", r.reason);
		add(report, &r);
	}
	buf_free(&in.data);
}

static const struct format *
format_for(const char *path)
{
	const char *dot = path ? strrchr(path, '.') : NULL;

	if (dot && (strcasecmp(dot, ".html") == 0 || strcasecmp(dot, ".htm") == 0))
		return &html_format;
	return dot && strcasecmp(dot, ".xml") == 0 ? &junit_format : &tap_format;
}

int
main(int argc UNUSED, char **argv)
{
	static const struct format *const formats[] = { &tap_format, &junit_format, &html_format };
	static char *standard_input[] = { "-", NULL };
	static struct report report;
	struct cli cli = {
		.tool = "b-report",
		.usage = "usage: b-report [--tap | --junit | --html] [-o file] [file ...]\n"
		         "Turn what b-verify prints into a test report or a page.",
		.tables = { flags },
	};
	const char *path = NULL;

	cli_start(&cli, argv);
	for (int flag; (flag = cli_next(&cli));) {
		if (flag >= FLAG_TAP && report.format && report.format != formats[flag - FLAG_TAP])
			cli_misuse(&cli, "choose one of --tap, --junit and --html");
		if (flag >= FLAG_TAP)
			report.format = formats[flag - FLAG_TAP];
		if (flag == 'o')
			path = cli.value;
		report.quiet |= flag == 'q';
	}
	if (!report.format)
		report.format = format_for(path);

	char **inputs = cli.count ? cli.operands : standard_input;
	if (!output_open(path, inputs))
		return cli_failure();
	confine_writes(NULL, 0);
	for (; *inputs; inputs++)
		read_file(&report, *inputs);
	report.format->end(&report.out, &report.totals);
	output_flush(&report.out);
	return (int)report.totals.worst;
}
