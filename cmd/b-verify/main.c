#include <inttypes.h>
#include <stdlib.h>

#include "cmd/b-verify/verify.h"
#include "common/base/cli.h"
#include "common/base/text.h"
#include "common/record/filter.h"
#include "common/store/state.h"

enum {
	FLAG_REQUIRE = FLAG_LONG,
	FLAG_COUNT,
	FLAG_TEXT
};

static const struct flag flags[] = {
	{ 'k', "key", "FILE", "trust the public keys in FILE, and not this host's" },
	{ FLAG_REQUIRE, "require", "WHAT", "seal=held, seal=mediated, seal=any or chain" },
	{ FLAG_COUNT, "count", "N", "there must be exactly N different receipts" },
	{ FLAG_TEXT, "text", NULL, "print a summary for people in place of JSON" },
	QUIET_FLAG,
	{ 0 },
};

struct verifier {
	struct trust trust;
	const char *seal; /* what --require asked for, if anything */
	bool chain, text;
	struct steps steps;
	int64_t count;   /* what --count asked for, or 0 */
	struct buf seen; /* for that, the start of each receipt's digest */
};

/* Not before the first line, since in a first run b-seal has yet to make the key. */
static bool
start(void *verifier)
{
	struct verifier *v = verifier;

	return v->trust.n > 0 || trust_this_host(&v->trust);
}

static bool
meets_requirements(const struct verifier *v, struct record *r)
{
	const char *seal = json_text_at(r->json, "verified.seal");

	if (streq(v->seal, "any"))
		return true;
	if (streq(seal, "broken"))
		return fail(STATUS_UNSEALED,
		    "the seal is broken: %s; --require seal=any accepts that",
		    seal_flaw(r->arena, r->json));
	if (v->seal && streq(seal, "none"))
		return fail(STATUS_UNSEALED, "seal=%s is required, but nothing ran", v->seal);
	return true;
}

static void
work(void *verifier, struct record *r)
{
	const struct verifier *v = verifier;
	struct receipt receipt;

	if (!receipt_take(r, &v->trust, &receipt))
		return;
	r->json = receipt.record;
	json_set(r->json, "verified", verified_section(r->arena, &receipt));
	if (r->status != receipt.status) {
		const char *reason = json_text_at(receipt.envelope, "reason");

		error_set(r->status, "after signing: %.900s", reason ? reason : "no reason given");
		r->status = receipt.status;
		record_worsen(r);
	}
	if (!step_holds(r->json) || !meets_requirements(v, r))
		record_worsen(r);
}

static void
write_record(void *verifier, struct record *r, struct buf *out)
{
	struct verifier *v = verifier;
	struct digest d;

	if (v->count && digest_parse(json_text_at(r->json, "verified.receipt"), &d)) {
		if (!json_get(r->json, "context")) /* two bad lines can give the same receipt */
			random_fill(d.b, sizeof(uint64_t));
		buf_put(&v->seen, bytes(d.b, sizeof(uint64_t)));
	}
	steps_add(&v->steps, r->json);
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

static const char *
required_seal(const struct cli *cli)
{
	struct str level = str(cli->value);

	if (!str_skip(&level, "seal=") ||
	    (!streq(level.p, "held") && !streq(level.p, "mediated") && !streq(level.p, "any")))
		cli_misuse(cli,
		    "--require takes seal=held, seal=mediated, seal=any or chain, not \"%s\"",
		    cli->value);
	return level.p;
}

int
main(int argc UNUSED, char **argv)
{
	struct cli cli = {
		.tool = "b-verify",
		.usage = "usage: b-verify [flags] [file ...]\n"
		         "Check receipts offline, and print the records that they hold.",
		.tables = { flags },
	};
	static struct verifier v;
	struct filter filter = { .tool = &v,
		.start = start,
		.work = work,
		.write = write_record,
		.documents = true,
		.threads = true };

	cli_start(&cli, argv);
	for (int flag; (flag = cli_next(&cli));) {
		if (flag == 'k' && !trust_add_file(&v.trust, cli.value))
			return cli_failure();
		if (flag == FLAG_REQUIRE && streq(cli.value, "chain"))
			v.chain = true;
		else if (flag == FLAG_REQUIRE && (!v.seal || !streq(required_seal(&cli), "any")))
			v.seal = required_seal(&cli);
		if (flag == FLAG_COUNT)
			v.count = cli_number(&cli, 1, JSON_INT_MAX);
		v.text |= flag == FLAG_TEXT;
		filter.quiet |= flag == 'q';
	}
	filter.files = cli.operands;

	int status = filter_run(&filter), steps = (int)steps_check(&v.steps, v.chain);
	if (v.count && !count_is_right(&v) && cli_failure() > status)
		status = STATUS_INVALID;
	return steps > status ? steps : status;
}
