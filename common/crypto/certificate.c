#include "common/crypto/certificate.h"

#include "common/base/clock.h"
#include "common/base/codec.h"
#include "common/base/error.h"

#define HEADER "bulkhead certificate v1\n"

static void
write_bytes(struct buf *out, const char *label, struct str data)
{
	buf_puts(out, label);
	base64_encode(out, data);
	buf_putc(out, '\n');
}

void
certificate_sign(struct buf *out, const struct certificate *c, const struct signing_key *issuer)
{
	unsigned char signature[SIGNATURE_SIZE];
	size_t start = out->n;

	write_bytes(out, HEADER "key ", bytes(c->key.raw, KEY_SIZE));
	write_bytes(out, "issuer ", bytes(issuer->public.raw, KEY_SIZE));
	buf_printf(out, "from %s\nuntil %s\nname %s\n", timestamp(c->from).s, timestamp(c->until).s,
	    c->name);
	key_sign(issuer, str_from(buf_str(out), start), signature);
	write_bytes(out, "signature ", bytes(signature, sizeof(signature)));
}

static bool
field(struct str *rest, const char *label, struct str *value)
{
	return str_skip(rest, label) && str_cut(rest, '\n', value);
}

static bool
read_key(struct str *rest, const char *label, struct public_key *key)
{
	struct str value;

	if (!field(rest, label, &value) || !base64_decode_exact(value, key->raw, KEY_SIZE))
		return false;
	key_from_raw(key, key->raw);
	return true;
}

static bool
read_time(struct str *rest, const char *label, int64_t *seconds)
{
	struct str value;

	return field(rest, label, &value) && timestamp_parse(value, seconds) &&
	    str_eq(value, str(timestamp(*seconds).s));
}

static bool
parse(struct str text, struct certificate *c)
{
	unsigned char signature[SIGNATURE_SIZE];
	struct str rest = text, name, encoded;

	if (!read_key(&rest, HEADER "key ", &c->key) || !read_key(&rest, "issuer ", &c->issuer) ||
	    !read_time(&rest, "from ", &c->from) || !read_time(&rest, "until ", &c->until) ||
	    !field(&rest, "name ", &name) || !vkey_name_ok(name))
		return false;
	str_copy(c->name, name);
	text.n -= rest.n;
	return field(&rest, "signature ", &encoded) && rest.n == 0 &&
	    base64_decode_exact(encoded, signature, sizeof(signature)) &&
	    key_verifies(&c->issuer, text, bytes(signature, sizeof(signature)));
}

/* A job's receipts all carry the same one, so the last good one is remembered. */
bool
certificate_parse(struct str text, struct certificate *c)
{
	static _Thread_local char last_text[CERTIFICATE_MAX + 1];
	static _Thread_local struct certificate last;

	if (text.n == 0 || !str_eq(text, str(last_text))) {
		if (text.n > CERTIFICATE_MAX || !parse(text, c))
			return fail(STATUS_FORGED, "the key's certificate is damaged or forged");
		str_copy(last_text, text);
		last = *c;
	}
	*c = last;
	return true;
}

bool
certificate_fits(const struct signing_key *key, const char *path)
{
	struct certificate c;
	int64_t now = time(NULL);

	if (!*key->certificate)
		return true;
	if (!certificate_parse(str(key->certificate), &c) || !key_eq(&c.key, &key->public))
		return fail(STATUS_INVALID,
		    "key %s: its certificate is damaged, or is another key's; "
		    "get another from b-seal certify",
		    path);
	return (c.from <= now && now <= c.until) ||
	    fail(STATUS_INVALID,
	        "key %s: it is certified only from %s until %s; get another from b-seal certify",
	        path, timestamp(c.from).s, timestamp(c.until).s);
}
