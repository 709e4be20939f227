#include "cmd/b-ledger/ledger.h"
#include "common/receipt/receipt.h"
#include "common/record/flags.h"
#include "common/record/permit.h"
#include "common/record/stage.h"
#include "common/walls/landlock.h"

static const struct flag flags[] = { QUIET_FLAG, { 0 } };

struct logger {
	struct state state;
	struct ledger ledger;
	struct signing_key key;
	struct trust trust;
};

/* The work on a record leaves a struct addition in r->detail, if it is to be logged. */
static void
plan(struct record *r, struct json *leaf, struct json *receipt)
{
	struct addition *add = r->detail = arena_alloc(r->arena, 1, sizeof(*add));

	*add = (struct addition){ .leaf = leaf, .receipt = receipt };
}

static bool
begin_work(void *logger UNUSED, struct record *r)
{
	if (!permit_check(r))
		return false;
	plan(r, leaf_for_attempt(r->arena, r->json), NULL);
	return true;
}

static void
append_work(void *logger, struct record *r)
{
	struct receipt receipt;

	if (!receipt_take(r, &((struct logger *)logger)->trust, &receipt) ||
	    receipt_troubled(&receipt))
		return;
	if (receipt.logged) {
		error_set(STATUS_FORGED, "the receipt has been through b-ledger append already");
		record_replace(r);
		return;
	}
	plan(r, leaf_for_receipt(r->arena, &receipt), r->json);
}

static void
commit(void *logger, struct record *records, size_t count)
{
	struct logger *g = logger;
	struct addition *adds = arena_alloc(records->arena, count, sizeof(*adds)), *add = adds;

	for (size_t i = 0; i < count; i++)
		if (records[i].detail)
			*add++ = *(struct addition *)records[i].detail;

	bool ok =
	    ledger_add(&g->ledger, adds, (size_t)(add - adds), adds->receipt ? &g->key : NULL);
	for (struct record *r = records; r < records + count; r++) {
		if (!r->detail)
			continue;
		if (!ok) {
			record_worsen(r);
		} else if (adds->receipt) {
			json_set(r->json, "tlogProof", adds->proof);
		} else {
			struct json *attempt = json_set_new(r->json, "attempt", JSON_OBJECT);

			json_set_int(attempt, "index", adds->index);
			json_set_int(attempt, "number", adds->number);
		}
		adds++;
	}
}

static int
begin(struct logger *g, bool quiet)
{
	struct stage stage = { .step = STEP_BEGIN,
		.tool = g,
		.work = begin_work,
		.commit = commit,
		.filter.quiet = quiet };

	if (!stage_open(&stage, &g->state))
		return cli_failure();
	confine(&(struct place){ g->ledger.dir, MAY_EDIT }, 1);
	return stage_run(&stage);
}

static int
append(struct logger *g, const char *key, bool quiet)
{
	struct filter filter = { .tool = g,
		.work = append_work,
		.commit = commit,
		.documents = true,
		.threads = true,
		.quiet = quiet };

	if (!state_signing_key(&g->state, key, &g->key))
		return cli_failure();
	g->trust = (struct trust){ &g->key.public, 1 };
	confine(&(struct place){ g->ledger.dir, MAY_EDIT }, 1);
	return filter_run(&filter);
}

int
main(int argc UNUSED, char **argv)
{
	struct cli cli = {
		.tool = "b-ledger",
		.usage =
		    "usage: b-ledger begin [flags]\n"
		    "       b-ledger append [flags]\n"
		    "Log each attempt on standard input before it runs, or each receipt after.",
		.tables = { key_flags, flags },
	};
	static struct logger g;
	const char *key = NULL;
	bool quiet = false;

	cli_start(&cli, argv);
	bool beginning = cli_verb(&cli, "begin"),
	     appending = !beginning && cli_verb(&cli, "append");
	for (int flag; (flag = cli_next(&cli));) {
		if (flag == FLAG_KEY)
			key = cli.value;
		else
			quiet = true;
	}
	if (!beginning && !appending)
		cli_misuse(&cli, "the first argument must be begin or append");
	cli_no_operands(&cli);
	if (!state_open(&g.state) || !ledger_open(&g.ledger, &g.state))
		return cli_failure();
	return beginning ? begin(&g, quiet) : append(&g, key, quiet);
}
