/* Wrap a receipt as a Sigstore bundle, which is what cosign's --bundle takes. */
#include <unistd.h>

#include "cmd/b-ledger/verbs.h"
#include "common/base/file.h"
#include "common/receipt/dsse.h"
#include "common/receipt/receipt.h"
#include "common/store/state.h"
#include "common/walls/landlock.h"

#define MEDIA_TYPE "application/vnd.dev.sigstore.bundle.v0.3+json"

enum {
	FLAG_SIGNER = FLAG_VERB
};

static const struct flag flags[] = {
	TRUST_FLAG,
	{ FLAG_SIGNER, "signer", "FILE", "also write the public key that cosign will need" },
	{ 0 },
};

/* Sigstore allows one signature, so of several take the one that held. */
static struct json *
good_signature(struct arena *arena, const struct receipt *r)
{
	struct trusted key = { .key = r->signer.key, .known = true };
	struct envelope all, one;
	struct signer signer;

	if (!dsse_parse(arena, r->envelope, &all))
		return NULL;
	one = all;
	for (size_t i = 0; i < all.signatures->n; i++) {
		struct json *only = json_new(arena, JSON_ARRAY),
		            *entry = json_push(only, json_item(all.signatures, i));

		one.signatures = only;
		if (dsse_verify(&one, &(struct trust){ .keys = &key, .n = 1 }, &signer))
			return json_get(entry, "sig");
	}
	return NULL;
}

/* Its readers refuse members that they don't know, and the key's two names must be equal. */
static struct json *
sigstore_bundle(struct arena *arena, const struct receipt *r)
{
	struct json *bundle = json_new(arena, JSON_OBJECT), *sig = good_signature(arena, r),
	            *envelope = json_set_new(bundle, "dsseEnvelope", JSON_OBJECT),
	            *material = json_set_new(bundle, "verificationMaterial", JSON_OBJECT),
	            *signature = json_new(arena, JSON_OBJECT);

	if (!sig)
		return NULL;
	json_set_text(bundle, "mediaType", MEDIA_TYPE);
	json_set_text(json_set_new(material, "publicKey", JSON_OBJECT), "hint", r->signer.key.id);
	json_set_text(signature, "keyid", r->signer.key.id);
	json_set(signature, "sig", sig);
	json_push(json_set_new(envelope, "signatures", JSON_ARRAY), signature);
	json_set(envelope, "payload", json_get(r->envelope, "payload"));
	json_set(envelope, "payloadType", json_get(r->envelope, "payloadType"));
	return bundle;
}

static bool
write_signer(const char *path, const struct public_key *key)
{
	AUTO_BUF struct buf pem = { 0 };

	key_write_public(&pem, key);
	return file_put_path(path, buf_str(&pem), 0644, 0) || fail_errno("%s", path);
}

static int
convert(const char *path, const struct trust *trust, const char *signer)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf out = { 0 };
	const struct json *bundle;
	AUTO_CLOSE int beside = signer ? file_open_folder(signer) : -1;
	struct receipt r;

	confine_writes(&(struct place){ beside, MAY_EDIT }, 1);
	if (!receipt_load(&arena, path, trust, &r) || !(bundle = sigstore_bundle(&arena, &r)) ||
	    (signer && !write_signer(signer, &r.signer.key)))
		return cli_failure();
	if (r.signer.certified && !signer)
		say("a certified key signed it, and cosign needs that key; --signer writes it");

	struct record verdict = { .json = r.envelope };
	receipt_adopt(&verdict, &r);
	if (verdict.status != STATUS_OK)
		say("the receipt's status is %s%s", status_name(verdict.status),
		    r.status == STATUS_OK ? ", which cosign will not see"
		                          : ", so cosign will accept no file with it");
	json_write(&out, bundle);
	buf_putc(&out, '\n');
	return (int)max64(cli_print(buf_str(&out)), verdict.status);
}

int
cosign_main(char **argv)
{
	struct cli cli = {
		.tool = "b-ledger",
		.verb = "cosign",
		.usage = "usage: b-ledger cosign [flags] [receipt]\n"
		         "Check a receipt, and print it in the form that cosign's --bundle takes.",
		.tables = { flags },
	};
	static struct trust trust;
	const char *signer = NULL;

	cli_start(&cli, argv);
	for (int flag; (flag = cli_next(&cli));) {
		if (flag == 'k' && !trust_add_file(&trust, cli.value))
			return cli_failure();
		if (flag == FLAG_SIGNER)
			signer = cli.value;
	}
	if (cli.count > 1 || (!cli.count && isatty(0)))
		cli_misuse(&cli, "name one receipt");
	if (!trust.n && !trust_this_host(&trust))
		return cli_failure();
	return convert(cli.count && !streq(cli.operands[0], "-") ? cli.operands[0] : "/dev/stdin",
	    &trust, signer);
}
