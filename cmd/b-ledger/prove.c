/* Prove that the ledger holds an entry or a receipt, or that it extends an earlier state. */
#include "cmd/b-ledger/prove.h"

#include <inttypes.h>
#include <unistd.h>

#include "cmd/b-ledger/verbs.h"
#include "common/base/text.h"
#include "common/receipt/receipt.h"
#include "common/record/filter.h"
#include "common/walls/landlock.h"

enum {
	FLAG_INDEX = FLAG_VERB,
	FLAG_FROM
};

static const struct flag flags[] = {
	{ FLAG_INDEX, "index", "N", "prove that the ledger holds its entry N, from 0" },
	{ FLAG_FROM, "from", "OLD", "prove that it extends this size, or this checkpoint's file" },
	{ FLAG_CHECKPOINT, "checkpoint", "FILE", "the checkpoint that proofs lead to" },
	LEDGER_FLAG,
	TRUST_FLAG,
	WITNESS_FLAG,
	QUIET_FLAG,
	{ 0 },
};

/* Not before the first line, since in a first run the key and the ledger have yet to be made. */
static bool
start(void *prover)
{
	struct prover *p = prover;

	if (p->path)
		confine_writes(NULL, 0);
	if ((p->trust.n == 0 && !trust_this_host(&p->trust)) || !prover_look(p))
		return false;
	if (!p->path)
		confine_writes(&(struct place){ p->ledger.dir, MAY_EDIT }, 1);
	return true;
}

static bool
locate(struct prover *p, struct arena *arena, const struct receipt *r, int64_t *index)
{
	if (!r->logged)
		return prover_find(p, leaf_for_receipt(arena, r), index) &&
		    (*index >= 0 ||
		        fail(STATUS_INVALID,
		            "the receipt is not in the ledger; b-ledger append logs it"));
	*index = r->index;
	if (p->target_count && !str_eq(r->checkpoint.origin, p->targets[0].checkpoint.origin))
		return fail(STATUS_INVALID,
		    "the receipt was logged in another ledger, %.*s; name that with --ledger",
		    (int)min64((int64_t)r->checkpoint.origin.n, KEY_NAME_MAX),
		    r->checkpoint.origin.p);
	return prover_holds(p, &r->checkpoint);
}

/* Was it logged since we looked? Only this host's ledger is cheap enough to look at again. */
static bool
is_newer(const struct prover *p, const struct receipt *r)
{
	int64_t known = p->checkpoint ? p->size : 0;

	for (size_t i = 0; i < p->target_count; i++)
		known = max64(known, p->targets[i].checkpoint.size);
	return !p->path && r->logged && r->checkpoint.size > known;
}

/* The key's period is judged last, since the new proof may be what shows it was in time. */
static bool
prove_again(struct prover *p, struct record *r, const struct receipt *receipt)
{
	AUTO_BUF struct buf proof = { 0 };
	struct json *fresh = json_copy(r->arena, r->json);
	struct receipt proven;
	int64_t index;

	if ((is_newer(p, receipt) && !prover_look(p)) || !locate(p, r->arena, receipt, &index) ||
	    !prover_includes(p, index, &proof))
		return false;
	json_set(fresh, "tlogProof", json_string(r->arena, buf_str(&proof)));
	if (!receipt_verify(r->arena, fresh, &p->trust, &proven))
		return false;
	r->json = fresh;
	return true;
}

static void
work(void *prover, struct record *r)
{
	struct prover *p = prover;
	struct receipt receipt;

	if (!record_parse(r) || !receipt_open(r->arena, r->json, &p->trust, &receipt)) {
		record_replace(r);
		return;
	}
	if (!receipt_troubled(&receipt) && !prove_again(p, r, &receipt))
		record_fail(r); /* before the receipt's own status, which might hide it */

	enum status ours = r->status;
	receipt_adopt(r, &receipt);
	r->status = ours > r->status ? ours : r->status;
}

static bool
prove_from(struct prover *p, const char *old, struct buf *out)
{
	struct target saved;
	int64_t size;

	if (text_to_int(str(old), &size))
		return prover_extends(p, size, out);
	return prover_load(p, old, &saved) && prover_extends(p, saved.checkpoint.size, out);
}

static void
check_operands(const struct cli *cli, int questions)
{
	int64_t n;

	if (questions + (cli->count > 0) > 1)
		cli_misuse(cli, "give just one of --index, --from and receipts");
	if (cli->count && text_to_int(str(cli->operands[0]), &n) && access(cli->operands[0], F_OK))
		cli_misuse(
		    cli, "there is no file %" PRId64 "; for an entry, give --index %" PRId64, n, n);
	if (!questions && !cli->count && isatty(0))
		cli_misuse(cli, "give --index, --from or receipts");
}

int
prove_main(char **argv)
{
	struct cli cli = {
		.tool = "b-ledger",
		.verb = "prove",
		.usage =
		    "usage: b-ledger prove [flags] [receipt ...]\n"
		    "       b-ledger prove [flags] --index N\n"
		    "       b-ledger prove [flags] --from OLD\n"
		    "Give receipts fresh proofs, or print a proof of inclusion or consistency.",
		.tables = { flags },
	};
	static struct prover p;
	struct filter filter = { .tool = &p, .start = start, .work = work, .documents = true };
	AUTO_BUF struct buf proof = { 0 };
	const char *from = NULL;
	int64_t index = 0;
	int questions = 0;

	cli_start(&cli, argv);
	for (int flag; (flag = cli_next(&cli));) {
		if ((flag == 'k' && !trust_add_file(&p.trust, cli.value)) ||
		    (flag == 'w' && !trust_add_witnesses(&p.trust, cli.value)))
			return cli_failure();
		if (flag == FLAG_INDEX)
			index = cli_number(&cli, 0, JSON_INT_MAX);
		if (flag == FLAG_FROM)
			from = cli.value;
		if (flag == FLAG_CHECKPOINT)
			p.checkpoint = cli.value;
		if (flag == FLAG_LEDGER)
			p.path = cli.value;
		questions += flag == FLAG_INDEX || flag == FLAG_FROM;
		filter.quiet |= flag == 'q';
	}
	check_operands(&cli, questions);
	filter.files = cli.operands;
	if (!questions)
		return filter_run(&filter);
	return start(&p) &&
	        (from ? prove_from(&p, from, &proof) : prover_includes(&p, index, &proof))
	    ? cli_print(buf_str(&proof))
	    : cli_failure();
}
