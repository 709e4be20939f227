#include <sys/prctl.h>

#include "cmd/b-seal/keys.h"
#include "common/receipt/receipt.h"
#include "common/record/flags.h"
#include "common/record/stage.h"
#include "common/walls/landlock.h"

enum {
	FLAG_ORIGIN = FLAG_OWN
};

static const struct flag flags[] = {
	{ FLAG_ORIGIN, "origin", "NAME", "for pubkey: print the verifier key of this ledger" },
	QUIET_FLAG,
	{ 0 },
};

static void
seal(void *key, struct record *r, struct buf *out)
{
	json_write(out, receipt_sign(r->arena, r->json, key));
	buf_putc(out, '\n');
}

int
main(int argc, char **argv)
{
	struct cli cli = {
		.tool = "b-seal",
		.usage = "usage: b-seal [flags]\n"
		         "       b-seal keygen [file]\n"
		         "       b-seal pubkey [--origin NAME] [file]\n"
		         "       b-seal certify [flags] file\n"
		         "Sign each record on standard input, which makes it a receipt.",
		.tables = { key_flags, flags },
	};
	struct signing_key key;
	struct stage stage = { .step = STEP_SEAL, .tool = &key, .write = seal };
	struct state state;
	const char *file = NULL, *origin = NULL;

	prctl(PR_SET_DUMPABLE, 0);
	if (argc > 1 && streq(argv[1], "certify"))
		return certify_main(argv);
	cli_start(&cli, argv);
	bool generating = cli_verb(&cli, "keygen"),
	     showing = !generating && cli_verb(&cli, "pubkey");
	for (int flag; (flag = cli_next(&cli));) {
		if (flag == FLAG_KEY)
			file = cli.value;
		else if (flag == FLAG_ORIGIN)
			origin = cli.value;
		else
			stage.filter.quiet = true;
	}
	if ((generating || showing) && cli.count == 1 && !file)
		file = cli.operands[0];
	else
		cli_no_operands(&cli);
	if (origin && (!showing || !vkey_name_ok(str(origin))))
		cli_misuse(&cli, "--origin goes with pubkey, and takes the word in ledger/origin");

	if (generating)
		return keygen(named_key(file));
	if (showing && named_key(file))
		return key_load(&key, named_key(file)) ? print_public(&key, origin) : cli_failure();
	if (!state_open(&state) || !state_signing_key(&state, file, &key))
		return cli_failure();
	if (showing)
		return print_public(&key, origin);
	if (!stage_open(&stage, &state))
		return cli_failure();
	confine(NULL, 0);
	return stage_run(&stage);
}
