#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>

#include "cmd/b-export/export.h"
#include "common/authority/fixed.h"
#include "common/base/cli.h"
#include "common/base/dir.h"
#include "common/base/path.h"
#include "common/base/text.h"
#include "common/domain/quarantine.h"
#include "common/record/filter.h"
#include "common/walls/landlock.h"

enum {
	FLAG_OUT = FLAG_LONG,
	FLAG_APPLY,
	FLAG_NO_CONTROLS,
	FLAG_OUTSIDE,
	FLAG_STDIN,
	FLAG_STDOUT,
	FLAG_STDERR,
	FLAG_CALLS
};

static const struct flag flags[] = {
	{ 'C', "directory", "DIR", "write here (default: the workspace, if we are in it)" },
	TRUST_FLAG,
	{ FLAG_OUT, "out", "PATH", "write this changed file, folder or glob" },
	{ FLAG_APPLY, "apply", NULL, "write every change, deletions too" },
	{ FLAG_NO_CONTROLS, "no-controls", NULL, "protect security controls and credentials too" },
	{ FLAG_OUTSIDE, "outside", "PATH",
	    "let a home or host write land at or beneath this path" },
	{ FLAG_STDOUT, "stdout", NULL, "print the run's standard output, and write nothing" },
	{ FLAG_STDERR, "stderr", NULL, "the same for its standard error" },
	{ FLAG_STDIN, "stdin", NULL, "the same for its standard input" },
	{ FLAG_CALLS, "calls", NULL, "the same for the log of its broker's calls" },
	QUIET_FLAG,
	{ 0 },
};

struct exporter {
	struct filter filter;
	struct store store;
	struct trust trust;
	char path[PATH_MAX];
	int top;
	bool top_given, apply, no_controls;
	struct json *globs;
	const char *stream;
	struct outside outside;
};

/* Receipts that came through a pipe go on down it. Otherwise a person is asking. */
static bool
is_filter(const struct exporter *x)
{
	return !x->stream && !*x->filter.files;
}

static bool
start(void *exporter)
{
	struct exporter *x = exporter;

	if ((x->trust.n == 0 && !trust_this_host(&x->trust)) || !store_open(&x->store))
		return false;

	struct place places[1 + OUTSIDE_MAX] = { { x->top, MAY_EDIT } };

	for (size_t i = 0; i < x->outside.n; i++)
		places[1 + i] = (struct place){ x->outside.dirs[i], MAY_EDIT };
	confine_writes(places, x->stream ? 0 : 1 + x->outside.n);
	return true;
}

/*
 * A receipt says what was made, but only the operator says where it goes. What came from an archive
 * or an image has no place on the host to go back to, and so goes here.
 */
static bool
open_tree(const struct exporter *x, const struct json *record, struct transfer *t)
{
	const char *workspace = json_to_name(t->arena, json_at(record, "context.workspace"));
	bool has_place = inputs_from_directory(record);
	const char *dir = has_place ? json_to_name(t->arena, json_at(record, "request.dir")) : NULL;

	if (has_place && !x->top_given && !streq(workspace, x->path))
		return fail(STATUS_INVALID,
		    "the run's workspace was %s; go there, or say where to write with -C",
		    workspace);
	t->workspace = x->path;
	t->path = path_clean(t->arena, arena_printf(t->arena, "%s/%s", x->path, dir ? dir : ""));
	if ((t->top = open_beneath(x->top, dir ? dir : ".", O_RDONLY | O_DIRECTORY, 0)) < 0)
		return fail(STATUS_REFUSED, "%s: %s", t->path, strerror(errno));
	flock(t->top, LOCK_EX); /* against another export; not every file system can */
	return true;
}

static void
tell(const struct exporter *x, const struct transfer *t, const struct json *record)
{
	if (t->withheld)
		say("withheld %" PRId64 " protected file%s (%s)", t->withheld, plural(t->withheld),
		    export_bars_controls(record)
		        ? "its labels or its domain bar changing a security control"
		        : x->no_controls
		        ? "security controls, .git, the policy or the state directory"
		        : ".git, the policy or the state directory");
	if (is_filter(x) && t->written + t->deleted && !streq(json_text_at(record, "status"), "ok"))
		say("the run did not succeed, but %" PRId64 " of its changes %s exported",
		    t->written + t->deleted, t->written + t->deleted == 1 ? "was" : "were");
	if (!is_filter(x) && !x->filter.quiet)
		say("wrote %" PRId64 " file%s and deleted %" PRId64 " in %s", t->written,
		    plural(t->written), t->deleted, t->path);
}

static bool
may_export(struct arena *arena, const struct json *record)
{
	const char *why = why_no_export(arena, record);

	if (why)
		return fail(STATUS_REFUSED, "%s, which lets nothing be exported", why);
	return !json_at(record, "context.from") ||
	    json_is_true(json_at(record, "context.from.exportable")) ||
	    fail(STATUS_REFUSED,
	        "an earlier step was sandboxed, or its domain lacks project.write, which lets "
	        "nothing be exported");
}

static bool export(const struct exporter *x, struct arena *arena, const struct json *record)
{
	const struct json *grant = json_at(record, "decision.grant.export");
	/* --out and --apply speak of the project. */
	const char *outside = outside_path(arena, record);
	const struct json *globs = outside ? NULL : x->globs;
	bool everything =
	    !outside && (x->apply || (!globs && json_is_true(json_get(grant, "apply"))));
	bool asked = everything || globs || json_count(json_get(grant, "out"));
	struct transfer t = { .store = &x->store,
		.arena = arena,
		.no_controls = x->no_controls,
		.top = -1,
		.lock = -1 };

	if (!json_at(record, "run.outputs"))
		return is_filter(x) ||
		    fail(STATUS_REFUSED,
		        "the receipt holds no outputs: nothing ran, or they were not kept");
	/* What a freeze cut short is for a person to ask for, however soon the thaw comes. */
	if (is_filter(x) && streq(json_text_at(record, "run.end"), "frozen"))
		return true;
	if (is_fixed_tool(record) && json_to_int(json_at(record, "run.exit"), 1) != 0)
		return is_filter(x) ||
		    fail(STATUS_REFUSED, "the %s failed, so nothing is exported",
		        json_text_at(record, "request.op"));
	if (!asked)
		return is_filter(x) ||
		    (may_export(arena, record) &&
		        fail(STATUS_INVALID, "the run declared no outputs%s",
		            outside ? ", and was not in the project"
		                    : "; say --apply, or --out PATH"));

	bool ok = may_export(arena, record) && outputs_may_leave(&x->store.state, arena, record) &&
	    (outside ? outside_open(&x->outside, outside, &t) : open_tree(x, record, &t)) &&
	    transfer_select(&t, record, globs, everything) && transfer_check(&t) &&
	    transfer_write(&t);
	if (ok)
		tell(x, &t, record);
	close_fd(&t.top);
	close_fd(&t.lock);
	manifest_free(&t.inputs);
	manifest_free(&t.between);
	manifest_free(&t.wanted);
	return ok;
}

static void
work(void *exporter, struct record *r)
{
	const struct exporter *x = exporter;
	struct receipt receipt;

	if (!receipt_take(r, &x->trust, &receipt) || (is_filter(x) && receipt_troubled(&receipt)))
		return;
	if (!is_filter(x))
		r->status = STATUS_OK; /* the run's own fate is not the question */
	if (!(x->stream ? quarantine_lifted(&x->store.state, receipt.record) &&
	                stream_print(&x->store, receipt.record, x->stream)
	                : export(x, r->arena, receipt.record)))
		record_worsen(r);
}

static void
write_nothing(void *exporter UNUSED, struct record *r UNUSED, struct buf *out UNUSED)
{
}

static void
add_glob(const struct cli *cli, struct arena *arena, struct exporter *x)
{
	const char *glob = *cli->value && *cli->value != '/' ? path_clean(arena, cli->value) : NULL;

	if (!glob)
		cli_misuse(cli,
		    "--out: \"%s\" is not beneath the workspace; give a path relative to its top",
		    cli->value);
	if (!x->globs)
		x->globs = json_new(arena, JSON_ARRAY);
	json_push_text(x->globs, glob);
}

int
main(int argc UNUSED, char **argv)
{
	struct cli cli = {
		.tool = "b-export",
		.usage = "usage: b-export [flags] [receipt ...]\n"
		         "Verify receipts and write their outputs to your tree. With no file, pass "
		         "them on.",
		.tables = { flags },
	};
	static struct exporter x = { .filter = { .tool = &x,
		                         .start = start,
		                         .work = work,
		                         .documents = true,
		                         .slow = true } };
	AUTO_ARENA struct arena arena = { 0 };
	const char *dir = NULL;

	cli_start(&cli, argv);
	for (int flag; (flag = cli_next(&cli));) {
		if (flag == 'k' && !trust_add_file(&x.trust, cli.value))
			return cli_failure();
		if (flag == FLAG_OUT)
			add_glob(&cli, &arena, &x);
		if (flag == FLAG_OUTSIDE && !outside_add(&x.outside, &arena, cli.value))
			cli_misuse(&cli, "%s", error_text());
		if (flag >= FLAG_STDIN && x.stream)
			cli_misuse(&cli, "print one stream at a time");
		x.stream = flag >= FLAG_STDIN ? cli.flag->name : x.stream;
		dir = flag == 'C' ? cli.value : dir;
		x.apply |= flag == FLAG_APPLY;
		x.no_controls |= flag == FLAG_NO_CONTROLS;
		x.filter.quiet |= flag == 'q';
	}
	if (x.stream && (x.apply || x.globs))
		cli_misuse(
		    &cli, "--%s writes nothing, so it can't go with --out or --apply", x.stream);
	x.top_given = dir != NULL;
	if (!realpath(dir ? dir : ".", x.path) ||
	    (x.top = open(x.path, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
		cli_misuse(&cli, "%s: %s", dir ? dir : ".", strerror(errno));
	x.filter.files = cli.operands;
	x.filter.write = is_filter(&x) ? NULL : write_nothing;
	return filter_run(&x.filter);
}
