#include <sys/stat.h>
#include <unistd.h>

#include "cmd/b-run/replay.h"
#include "cmd/b-run/run.h"
#include "common/authority/request.h"
#include "common/base/file.h"
#include "common/base/signals.h"
#include "common/deployment/deployment.h"
#include "common/receipt/dsse.h"
#include "common/record/flags.h"

enum {
	FLAG_MATCH = FLAG_OWN,
	FLAG_REPORT,
	FLAG_PARK,
	FLAG_RESUME,
	FLAG_VM
};

static const struct flag flags[] = {
	{ 'o', "receipt", "FILE", "save the receipt here, not in the state directory" },
	{ 't', "terminal", NULL, "give the command a private terminal" },
	{ FLAG_VM, "vm", "FILE", "run it in the guest of this deployment file" },
	{ 'n', "dry-run", NULL, "print the pipeline, and run nothing" },
	{ 'q', "quiet", NULL, "no closing summary; only errors" },
	{ FLAG_MATCH, "match", "WHAT",
	    "what a replay must reproduce (default: exit,streams,outputs)" },
	{ FLAG_REPORT, "report", "FILE", "save a replay's comparison here, as JSON" },
	{ FLAG_PARK, "park", "FILE", "if it needs approval, write the request here and stop" },
	{ FLAG_RESUME, "resume", "FILE", "run a parked request; the arguments are signed answers" },
	{ 0 },
};

static const char *const stages[PLACES][6] = {
	[CANON] = { "b-canon", "-q" },
	[POLICY] = { "b-policy", "-q" },
	[ADMIT] = { "b-admit", "-q" },
	[BEGIN] = { "b-ledger", "begin", "-q" },
	[CELL] = { "b-cell", "-q", "--stdio", "3,4,5" },
	[SEAL] = { "b-seal", "-q" },
	[APPEND] = { "b-ledger", "append", "-q" },
	[VERIFY] = { "b-verify", "-q", "--require", "seal=any" },
};

static void
add_export(struct pipeline *p, const char *dir)
{
	command_add(p, EXPORT, "b-export");
	command_add(p, EXPORT, "-q");
	if (dir)
		command_add(p, EXPORT, arena_printf(p->arena, "--directory=%s", dir));
}

static void
use_vm(struct pipeline *p, const char *file)
{
	p->stages[CELL].words[0] = "b-vm";
	command_add(p, CELL, *file == '-' ? arena_printf(p->arena, "./%s", file) : file);
}

/* b-vm would say the same, but only after the attempt had been logged. */
static bool
vm_is_usable(struct arena *arena, const char *file)
{
	struct deployment d;

	return !file || deployment_read(arena, file, &d);
}

static void
add_range(struct pipeline *p)
{
	static const char *const words[] = { "b-range", "commit", "-q" };

	while (p->stages[RANGE].count < LEN(words))
		command_add(p, RANGE, words[p->stages[RANGE].count]);
}

/* b-canon says what is wrong with a word that names none, or several. */
static termset
op_named(const char *word)
{
	termset op = 0;

	return terms_parse(&op_terms, word, &op) ? op : 0;
}

static void
fit_to_op(struct pipeline *p, termset op, const char *resource, const char *dir)
{
	/* These stand before b-cell, which passes on what they have done. */
	if (op == TERM(OP_SPAWN) || op == TERM(OP_MESSAGE)) {
		command_add(p, DOMAIN, "b-domain");
		command_add(p, DOMAIN, "-q");
	}
	if (op == TERM(OP_SECRET)) {
		command_add(p, DOMAIN, "b-secret");
		command_add(p, DOMAIN, "-q");
		command_add(p, DOMAIN, "--to=4");
	}
	if (op != TERM(OP_WRITE) || !resource)
		return;
	if (!p->stages[EXPORT].count)
		add_export(p, dir);
	/* Whoever named the file to us is the operator, and has said where it goes. */
	if (!resource_in_project(resource))
		command_add(p, EXPORT, arena_printf(p->arena, "--outside=%s", resource));
}

static void
fit_to_parked(struct pipeline *p, const struct cli *cli, const char *file, const char *dir)
{
	const struct json *challenge = resume_from(p, file, cli->operands),
	                  *request = json_get(challenge, "request");

	if (!challenge)
		cli_misuse(cli, "%s", error_text());
	if (json_at(challenge, "decision.grant.export.private"))
		add_range(p);
	fit_to_op(p, op_named(json_text_at(request, "op")),
	    json_to_name(p->arena, json_get(request, "resource")), dir);
}

static bool
is_in(const struct flag *table, const struct flag *flag)
{
	while (table->id && table != flag)
		table++;
	return table->id;
}

/* A policy can ask for an export too. This only peeks; b-export verifies before it acts. */
static bool
asks_for_export(struct arena *arena, struct str receipt)
{
	struct envelope envelope;

	if (!dsse_parse(arena, json_parse(arena, receipt), &envelope))
		return false;

	const struct json *grant =
	    json_at(json_parse(arena, envelope.payload), "predicate.decision.grant.export");
	return json_is_true(json_get(grant, "apply")) || json_count(json_get(grant, "out"));
}

static int
run(struct pipeline *p, struct outcome *o, const char *receipt_file)
{
	AUTO_BUF struct buf receipt = { 0 }, verdict = { 0 };

	if (!receipt_can_be_saved("-o", receipt_file) || !vm_is_usable(p->arena, o->vm) ||
	    !signals_catch() || !pipeline_start(p) ||
	    !pipeline_read(p, p->receipt_from, &receipt)) {
		cli_failure();
		return EXIT_TROUBLE;
	}
	if (receipt.n) {
		if (!o->is_replay && !p->stages[EXPORT].count &&
		    asks_for_export(p->arena, buf_str(&receipt)))
			add_export(p, o->dir);
		/* It is checked while it is saved, but nothing is exported before that is done. */
		if (!p->stages[EXPORT].count)
			pipeline_pass(p, buf_str(&receipt));
		if (!(o->receipt = receipt_save(p->arena, receipt_file, buf_str(&receipt)))) {
			say("can't save the receipt: %s; it is the next line", error_text());
			write_all(STDERR_FILENO, buf_str(&receipt));
		}
		if ((p->stages[EXPORT].count && !pipeline_pass(p, buf_str(&receipt))) ||
		    !pipeline_read(p, p->verdict_from, &verdict))
			cli_failure();
	}
	pipeline_wait(p);
	/* With no verdict, the stage that died has said why. */
	if (!(o->record = json_parse(p->arena, buf_str(&verdict))))
		return EXIT_TROUBLE;
	outcome_tell(p->arena, o);
	return o->receipt ? outcome_status(o->record) : EXIT_TROUBLE;
}

static int
run_replay(struct pipeline *p, struct outcome *o, struct replay *r, const char *receipt_file)
{
	if (!replay_begin(r, p->arena, receipt_file)) {
		cli_failure();
		return EXIT_TROUBLE;
	}

	int status = run(p, o, receipt_file);
	if (o->receipt && replay_ran(o->record))
		status = replay_judge(r, p->arena, o->record, o->quiet);
	original_close(&r->original);
	return status;
}

static void
take_replay_flag(const struct cli *cli, struct replay *r)
{
	int flag = cli->flag->id;

	r->original.path = flag == FLAG_REPLAY ? cli->value : r->original.path;
	r->original.pick = flag == FLAG_PICK ? cli->value : r->original.pick;
	r->report = flag == FLAG_REPORT ? cli->value : r->report;
	if ((flag == 'k' && !trust_add_file(&r->original.trust, cli->value)) ||
	    (flag == FLAG_MATCH && !replay_match(r, cli->value)))
		cli_misuse(cli, "%s", error_text());
}

static void
check_use(const struct cli *cli, const struct replay *r, bool from, bool exports, termset op)
{
	if (!original_fits(&r->original, from, cli->count))
		cli_misuse(cli, "%s", error_text());
	if (r->original.path && exports)
		cli_misuse(cli, "a replay exports nothing, so it takes no --out or --apply");
	if (!r->original.path && (r->report || r->match->n))
		cli_misuse(cli, "--match and --report go with --replay");
	if (!r->original.path && cli->count == 0)
		cli_misuse(cli, op == TERM(OP_EXEC) ? "no command given" : "no resource given");
}

int
main(int argc UNUSED, char **argv)
{
	struct cli cli = {
		.tool = "b-run",
		.usage =
		    "usage: b-run [flags] [--] command [argument ...]\n"
		    "       b-run [flags] --op OP resource [content]\n"
		    "       b-run [flags] --replay RECEIPT\n"
		    "       b-run [flags] --resume FILE [answer ...]\n"
		    "Run a command in a cell, on a snapshot of this directory, and sign a receipt.",
		.tables = { flags, grant_flags, context_flags, key_flags },
		.command_follows = true,
		.misuse = EXIT_TROUBLE,
	};
	AUTO_ARENA struct arena arena = { 0 };
	struct pipeline p = { .arena = &arena, .receipt_to = -1 };
	struct outcome outcome = { 0 };
	const char *receipt_file = NULL, *park = NULL, *resume = NULL, *shaping = NULL,
	           *policy = NULL;
	struct stat st;
	bool dry = false, exports = false, from = false;
	termset op = TERM(OP_EXEC);
	static struct replay replay;

	replay.match = json_new(&arena, JSON_ARRAY);
	for (enum place place = CANON; place < PLACES; place++)
		for (const char *const *word = stages[place]; *word; word++)
			command_add(&p, place, *word);
	cli_start(&cli, argv);
	for (int flag; (flag = cli_next(&cli));) {
		if (is_in(context_flags, cli.flag) || is_in(grant_flags, cli.flag))
			command_add(&p, is_in(context_flags, cli.flag) ? CANON : POLICY,
			    arena_printf(&arena, "--%s%s%s", cli.flag->name, cli.value ? "=" : "",
			        cli.value ? cli.value : ""));
		op = flag == FLAG_OP ? op_named(cli.value) : op;
		if (flag == 't')
			command_add(&p, CELL, "-t");
		if (flag == FLAG_PRIVATE)
			add_range(&p);
		if (flag == 'C') /* an archive's outputs go to the current directory */
			outcome.dir =
			    stat(cli.value, &st) == 0 && S_ISREG(st.st_mode) ? "." : cli.value;
		outcome.key = p.key = flag == FLAG_KEY ? cli.value : p.key;
		receipt_file = flag == 'o' ? cli.value : receipt_file;
		policy = flag == 'p' ? cli.value : policy;
		park = flag == FLAG_PARK ? cli.value : park;
		outcome.vm = flag == FLAG_VM ? cli.value : outcome.vm;
		resume = flag == FLAG_RESUME ? cli.value : resume;
		if ((flag >= FLAG_LONG || !strchr("Conq", flag)) && flag != FLAG_KEY &&
		    flag != FLAG_RESUME && flag != FLAG_VM)
			shaping = cli.flag->name;
		exports |= flag == FLAG_OUT || flag == FLAG_APPLY;
		outcome.quiet |= flag == 'q';
		dry |= flag == 'n';
		from |= flag == FLAG_FROM;
		take_replay_flag(&cli, &replay);
	}
	outcome.is_replay = replay.original.path;
	outcome.may_park = park;
	if (outcome.vm && !*outcome.vm)
		cli_misuse(&cli, "--vm needs the name of a deployment file");
	if (outcome.vm)
		use_vm(&p, outcome.vm);
	if (resume) {
		if (shaping)
			cli_misuse(&cli,
			    "a parked request can't be changed, so --resume takes no --%s",
			    shaping);
		fit_to_parked(&p, &cli, resume, outcome.dir);
	} else {
		check_use(&cli, &replay, from, exports, op);
		if (cli.count)
			command_add(&p, CANON, "--");
		for (int i = 0; i < cli.count; i++)
			command_add(&p, CANON, cli.operands[i]);
		if (exports)
			add_export(&p, outcome.dir);
		fit_to_op(&p, op, cli.count ? cli.operands[0] : NULL, outcome.dir);
		add_token(&p, park);
	}
	if (dry) {
		AUTO_BUF struct buf text = { 0 };

		pipeline_print(&p, receipt_file, &text);
		return cli_print(buf_str(&text)) ? EXIT_TROUBLE : 0;
	}

	if (!pipeline_use_key(&p) || !receipt_spares(&arena, "-o", receipt_file, policy) ||
	    !receipt_spares(&arena, "--report", replay.report, policy) ||
	    !receipt_spares(&arena, "--park", park, policy)) {
		cli_failure();
		return EXIT_TROUBLE;
	}

	int status = outcome.is_replay ? run_replay(&p, &outcome, &replay, receipt_file)
	                               : run(&p, &outcome, receipt_file);
	/* A shell ends its loop or script on Ctrl-C only if the command died of it. */
	if (signal_caught() == SIGINT && signal_from_terminal())
		signal_die(SIGINT);
	return status;
}
