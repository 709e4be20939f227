#include <errno.h>
#include <sodium.h>

#include "common/receipt/receipt.h"
#include "common/record/flags.h"
#include "common/record/stage.h"
#include "common/walls/landlock.h"

static const struct flag flags[] = { QUIET_FLAG, { 0 } };

static void
seal(void *key, struct record *r, struct buf *out)
{
	json_write(out, receipt_sign(r->arena, r->json, key));
	buf_putc(out, '\n');
}

static int
print_public(const struct signing_key *key)
{
	AUTO_BUF struct buf pem = { 0 };

	key_write_public(&pem, &key->public);
	return cli_print(buf_str(&pem));
}

/* With no file, make the state directory's own key. */
static int
keygen(const char *file)
{
	AUTO_BUF struct buf pem = { 0 };
	struct signing_key key;
	struct state state;

	if (!file)
		return state_open(&state) && state_signing_key(&state, NULL, &key)
		    ? print_public(&key)
		    : cli_failure();
	if (!key_generate(&key))
		return cli_failure();
	key_write_private(&pem, &key);
	bool ok = file_put_path(file, buf_str(&pem), 0600, PUT_NEW | PUT_SYNC) ||
	    (errno == EEXIST
	            ? fail(STATUS_INVALID,
	                  "%s exists, and a key is never overwritten; name another file", file)
	            : fail_errno("%s", file));
	sodium_memzero(pem.p, pem.n);
	return ok ? print_public(&key) : cli_failure();
}

int
main(int argc UNUSED, char **argv)
{
	struct cli cli = {
		.tool = "b-seal",
		.usage = "usage: b-seal [flags]\n"
		         "       b-seal keygen [file]\n"
		         "       b-seal pubkey [file]\n"
		         "Sign each record on standard input, which makes it a receipt.",
		.tables = { key_flags, flags },
	};
	struct signing_key key;
	struct stage stage = { .step = STEP_SEAL, .tool = &key, .write = seal };
	struct state state;
	const char *file = NULL;

	cli_start(&cli, argv);
	bool generating = cli_verb(&cli, "keygen"),
	     showing = !generating && cli_verb(&cli, "pubkey");
	for (int flag; (flag = cli_next(&cli));) {
		if (flag == FLAG_KEY)
			file = cli.value;
		else
			stage.filter.quiet = true;
	}
	if ((generating || showing) && cli.count == 1 && !file)
		file = cli.operands[0];
	else
		cli_no_operands(&cli);

	if (generating)
		return keygen(named_key(file));
	if (showing && named_key(file))
		return key_load(&key, named_key(file)) ? print_public(&key) : cli_failure();
	if (!state_open(&state) || !state_signing_key(&state, file, &key))
		return cli_failure();
	if (showing)
		return print_public(&key);
	if (!stage_open(&stage, &state))
		return cli_failure();
	confine(NULL, 0);
	return stage_run(&stage);
}
