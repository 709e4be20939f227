#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

#include "cmd/b-verify/bundle.h"
#include "cmd/b-verify/suite.h"
#include "common/approval/roll.h"
#include "common/base/text.h"
#include "common/record/filter.h"
#include "common/store/state.h"
#include "common/walls/landlock.h"

enum {
	FLAG_REQUIRE = FLAG_LONG,
	FLAG_APPROVERS,
	FLAG_LEDGER,
	FLAG_CHECKPOINT,
	FLAG_COUNT,
	FLAG_TEXT
};

static const struct flag flags[] = {
	TRUST_FLAG,
	WITNESS_FLAG,
	{ FLAG_APPROVERS, "approvers", "FILE",
	    "the keys that may approve, as b-token list prints them" },
	{ FLAG_REQUIRE, "require", "WHAT", "such as seal=held, subject=FILE or first-attempt" },
	{ FLAG_LEDGER, "ledger", "DIR", "check receipts against all the leaves of this ledger" },
	{ FLAG_CHECKPOINT, "checkpoint", "FILE", "the leaves must extend this checkpoint" },
	{ FLAG_COUNT, "count", "N", "there must be exactly N different receipts" },
	{ FLAG_TEXT, "text", NULL, "print a summary for people in place of JSON" },
	QUIET_FLAG,
	{ 0 },
};

static struct open_bundle current;
static struct open_suite suite;
static struct tar_reader archive = { .fd = -1 };
static bool several_inputs;

/* Not before there is input, since in a first run b-seal has yet to make the key. */
static bool
trust_someone(struct verifier *v)
{
	return v->trust.n > 0 || trust_this_host(&v->trust);
}

/* The first input is open by now. More inputs, the host's keys and a ledger are read later. */
static void
give_up_files(const struct verifier *v)
{
	static bool done;

	if (done)
		return;
	done = true;

	bool reads = several_inputs || v->trusts_host || v->ledger || v->checkpoints->n ||
	    v->wants.first_attempt;
	AUTO_CLOSE int root = reads ? open("/", O_RDONLY | O_CLOEXEC) : -1;
	confine(&(struct place){ root, MAY_READ }, 1);
}

static bool
enter(void *verifier, struct lines *in)
{
	give_up_files(verifier);
	bundle_leave(&current);
	suite_leave(&suite);
	close_fd(&archive.fd);
	if (!bundle_ahead(in))
		return true;
	if (!trust_someone(verifier) || !bundle_take_input(in, &archive))
		return false;
	buf_free(&in->data);
	*in = (struct lines){ .fd = archive.fd, .at = archive.at, .end = archive.end };
	return suite_file_ahead(archive) ? suite_enter(&suite, verifier, archive, in)
	                                 : bundle_enter(&current, verifier, in);
}

static void
work(void *verifier, struct record *r)
{
	if (suite.record)
		suite_judge(&suite, r);
	else
		judge(verifier, r);
}

static bool
start(void *verifier)
{
	return current.bundle.open || suite.record ||
	    (trust_someone(verifier) && ledger_consult(verifier));
}

static void
write_record(void *verifier, struct record *r, struct buf *out)
{
	struct verifier *v = verifier;
	struct digest d;

	if (current.bundle.open)
		bundle_annotate(&current, r);
	if (v->count && digest_parse(json_text_at(r->json, "verified.receipt"), &d)) {
		if (!json_get(r->json, "context")) /* two bad lines can give the same receipt */
			random_fill(d.b, sizeof(uint64_t));
		buf_put(&v->seen, bytes(d.b, sizeof(uint64_t)));
	}
	steps_add(&v->steps, r->json);
	wants_note_subjects(&v->wants, r);
	if (v->text) {
		summary_for_people(out, r->arena, r->json);
	} else {
		json_write(out, r->json);
		buf_putc(out, '\n');
	}
}

static int
order(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(uint64_t));
}

static bool
count_is_right(struct verifier *v)
{
	int64_t all = (int64_t)(v->seen.n / sizeof(uint64_t)), repeats = 0;
	uint64_t *seen = (void *)buf_cstr(&v->seen);

	qsort(seen, (size_t)all, sizeof(*seen), order);
	for (int64_t i = 1; i < all; i++)
		repeats += seen[i] == seen[i - 1];
	if (repeats)
		return fail(STATUS_INVALID,
		    "expected %" PRId64 " different receipts, but %" PRId64 " of the %" PRId64
		    " repeat another",
		    v->count, repeats, all);
	return all == v->count ||
	    fail(STATUS_INVALID, "expected %" PRId64 " receipt%s, but verified %" PRId64, v->count,
	        plural(v->count), all);
}

static bool
add_checkpoint(struct verifier *v, const char *path)
{
	AUTO_BUF struct buf note = { 0 };

	return checkpoint_load(path, &note) &&
	    json_push(v->checkpoints, json_string(v->checkpoints->arena, buf_str(&note)));
}

static bool
add_approvers(struct verifier *v, const char *path)
{
	v->approvers = v->approvers ? v->approvers : json_new(&v->wants.arena, JSON_ARRAY);
	return approvers_add_file(v->approvers, path);
}

int
main(int argc UNUSED, char **argv)
{
	struct cli cli = {
		.tool = "b-verify",
		.usage =
		    "usage: b-verify [flags] [file ...]\n"
		    "Check receipts and bundles offline, and print the records that they hold.",
		.tables = { flags },
	};
	static struct verifier v;
	static struct findings findings;
	struct filter filter = { .tool = &v,
		.enter = enter,
		.start = start,
		.work = work,
		.write = write_record,
		.documents = true,
		.threads = true };

	cli_start(&cli, argv);
	wants_start(&v.wants);
	v.checkpoints = json_new(&v.wants.arena, JSON_ARRAY);
	for (int flag; (flag = cli_next(&cli));) {
		if ((flag == 'k' && !trust_add_file(&v.trust, cli.value)) ||
		    (flag == 'w' && !trust_add_witnesses(&v.trust, cli.value)) ||
		    (flag == FLAG_APPROVERS && !add_approvers(&v, cli.value)) ||
		    (flag == FLAG_CHECKPOINT && !add_checkpoint(&v, cli.value)))
			return cli_failure();
		if (flag == FLAG_REQUIRE)
			wants_add(&v.wants, &cli);
		if (flag == FLAG_LEDGER)
			v.ledger = cli.value;
		if (flag == FLAG_COUNT)
			v.count = cli_number(&cli, 1, JSON_INT_MAX);
		v.text |= flag == FLAG_TEXT;
		filter.quiet |= flag == 'q';
	}
	wants_settle(&v.wants, &cli, &v.trust);
	v.trusts_host = v.trust.n == 0;
	filter.files = cli.operands;
	several_inputs = cli.count > 1;

	int status = filter_run(&filter);
	steps_check(&v.steps, v.wants.chain, &findings);
	wants_subjects_found(&v.wants, &findings);
	if (v.count && !count_is_right(&v))
		findings_add(&findings);
	return (int)max64(status, findings_print(&findings, v.text));
}
