#include "common/approval/assertion.h"
#include "common/base/codec.h"

#include <bearssl.h>
#include <sodium.h>

#define SSH_LABEL "SSH SIGNATURE"
#define SSH_MAGIC "SSHSIG"
#define TOKEN_LABEL "BULKHEAD TOKEN SIGNATURE"
#define TOKEN_PURPOSE "bulkhead-token-v1"

enum {
	SSHSIG_VERSION = 1,
	USER_PRESENT = 0x01,
	USER_VERIFIED = 0x04,
	SCALAR_SIZE = 32,
	PAIR_SIZE = 2 * SCALAR_SIZE
};

struct sshsig {
	struct str key, namespace, reserved, hash, type, signature;
	unsigned char flags;
	uint32_t counter;
};

static bool
p256_holds(struct str point, struct str message, struct str signature)
{
	br_ec_public_key key = { BR_EC_secp256r1, (unsigned char *)point.p, point.n };
	struct digest d = digest_of(message);

	return signature.n == PAIR_SIZE &&
	    br_ecdsa_i31_vrfy_raw(
	        &br_ec_p256_m31, d.b, sizeof(d.b), &key, signature.p, signature.n);
}

/* An mpint has a zero before it just if its top bit is set. */
static bool
take_scalar(struct str *s, unsigned char out[SCALAR_SIZE])
{
	struct str n;

	if (!ssh_take_string(s, &n) || n.n == 0 || (n.p[0] & 0x80))
		return false;
	if (n.p[0] == 0 && ((n = str_from(n, 1)).n == 0 || !(n.p[0] & 0x80)))
		return false;
	return n.n <= SCALAR_SIZE && memcpy(out + SCALAR_SIZE - n.n, n.p, n.n);
}

static bool
key_signed(const struct approver_key *key, struct str message, struct str signature)
{
	unsigned char pair[PAIR_SIZE] = { 0 };

	if (key->type == APPROVER_SK_ED25519)
		return signature.n == crypto_sign_BYTES &&
		    crypto_sign_verify_detached((const unsigned char *)signature.p,
		        (const unsigned char *)message.p, message.n,
		        (const unsigned char *)key->point.p) == 0;
	return take_scalar(&signature, pair) && take_scalar(&signature, pair + SCALAR_SIZE) &&
	    signature.n == 0 && p256_holds(key->point, message, bytes(pair, sizeof(pair)));
}

static bool
sshsig_parse(struct str rest, struct sshsig *s, struct approver_key *key)
{
	struct str inner;
	uint32_t version;

	if (!str_skip(&rest, SSH_MAGIC) || !ssh_take_u32(&rest, &version) ||
	    version != SSHSIG_VERSION || !ssh_take_string(&rest, &s->key) ||
	    !ssh_take_string(&rest, &s->namespace) || !ssh_take_string(&rest, &s->reserved) ||
	    !ssh_take_string(&rest, &s->hash) || !ssh_take_string(&rest, &inner) || rest.n ||
	    !ssh_take_string(&inner, &s->type))
		return fail(STATUS_INVALID, "the signature is damaged; sign again");
	if (!approver_key_parse(s->key, key))
		return false;
	return (key->type != APPROVER_TOKEN && str_eq(s->type, str(approver_types[key->type])) &&
	           ssh_take_string(&inner, &s->signature) && ssh_take_byte(&inner, &s->flags) &&
	           ssh_take_u32(&inner, &s->counter) && inner.n == 0) ||
	    fail(STATUS_INVALID, "the signature is not of the form that ssh-keygen -Y sign makes");
}

/* OpenSSH signs an empty reserved field, whatever the signature has there. */
static bool
digest_signed(const struct sshsig *s, struct str message, struct digest *d)
{
	unsigned char hash[crypto_hash_sha512_BYTES];
	struct digest short_hash = digest_of(message);
	bool is_long = str_eq(s->hash, str("sha512"));
	AUTO_BUF struct buf data = { 0 };

	crypto_hash_sha512(hash, (const unsigned char *)message.p, message.n);
	buf_puts(&data, SSH_MAGIC);
	ssh_put_string(&data, s->namespace);
	ssh_put_string(&data, str(""));
	ssh_put_string(&data, s->hash);
	ssh_put_string(&data, is_long ? bytes(hash, sizeof(hash)) : digest_bytes(&short_hash));
	*d = digest_of(buf_str(&data));
	return is_long || str_eq(s->hash, str("sha256")) ||
	    fail(STATUS_INVALID, "the signature's hash is neither sha256 nor sha512");
}

bool
sshsig_check(struct arena *arena, struct str blob, const char *namespace, struct str message,
    struct assertion *a)
{
	AUTO_BUF struct buf data = { 0 }, text = { 0 };
	struct digest inner, application;
	struct sshsig s;

	if (!sshsig_parse(blob, &s, &a->key) || !digest_signed(&s, message, &inner))
		return false;
	if (!str_eq(s.namespace, str(namespace)))
		return fail(STATUS_REFUSED, "it was signed for another purpose; sign with -n %s",
		    namespace);
	application = digest_of(a->key.application);
	buf_put(&data, digest_bytes(&application));
	buf_putc(&data, (char)s.flags);
	ssh_put_u32(&data, s.counter);
	buf_put(&data, digest_bytes(&inner));
	if (!key_signed(&a->key, buf_str(&data), s.signature))
		return fail(STATUS_FORGED, "the signature is not of this request");
	armor_put(&text, SSH_LABEL, blob, SSH_COLUMNS);
	a->text = arena_str(arena, buf_str(&text));
	a->counter = s.counter;
	a->present = s.flags & USER_PRESENT;
	a->verified = s.flags & USER_VERIFIED;
	return true;
}

const char *
approval_message(struct arena *arena, struct digest challenge, bool yes)
{
	return arena_printf(
	    arena, "bulkhead approval v1\n%s\n%s\n", yes ? "yes" : "no", digest_hex(challenge).s);
}

void
token_assertion_put(
    struct buf *out, struct str key_blob, bool yes, uint32_t counter, struct str signature)
{
	AUTO_BUF struct buf blob = { 0 };

	ssh_put_string(&blob, key_blob);
	buf_putc(&blob, yes ? 'Y' : 'N');
	ssh_put_u32(&blob, counter);
	ssh_put_string(&blob, signature);
	armor_put(out, TOKEN_LABEL, buf_str(&blob), SSH_COLUMNS);
}

/* It signs only after a gesture, so a signature shows presence. */
static bool
token_check(struct arena *arena, struct str rest, struct digest challenge, struct assertion *a)
{
	AUTO_BUF struct buf data = { 0 }, text = { 0 };
	struct str key, signature;
	unsigned char answer;

	if (!ssh_take_string(&rest, &key) || !approver_key_parse(key, &a->key) ||
	    a->key.type != APPROVER_TOKEN || !ssh_take_byte(&rest, &answer) ||
	    (answer != 'Y' && answer != 'N') || !ssh_take_u32(&rest, &a->counter) ||
	    !ssh_take_string(&rest, &signature) || rest.n)
		return fail(STATUS_INVALID, "the signature is damaged; sign again");
	buf_printf(&data, TOKEN_PURPOSE "%c", answer);
	ssh_put_u32(&data, a->counter);
	buf_put(&data, digest_bytes(&challenge));
	if (!p256_holds(a->key.point, buf_str(&data), signature))
		return fail(STATUS_FORGED, "the signature is not of this request");
	a->yes = answer == 'Y';
	a->present = true;
	token_assertion_put(&text, key, a->yes, a->counter, signature);
	a->text = arena_str(arena, buf_str(&text));
	return true;
}

bool
assertion_check(struct arena *arena, struct str text, struct digest challenge, struct assertion *a)
{
	struct str blob;

	*a = (struct assertion){ .yes = false };
	if (text.n > ASSERTION_MAX)
		return fail(STATUS_INVALID, "it is over 16 KiB, and so no signature");
	if ((blob = armor_take(arena, text, TOKEN_LABEL)).p)
		return token_check(arena, blob, challenge, a);
	if (!(blob = armor_take(arena, text, SSH_LABEL)).p)
		return fail(
		    STATUS_INVALID, "it holds no whole signature; give what b-token sign printed");
	a->yes = sshsig_check(
	    arena, blob, APPROVAL_NAMESPACE, str(approval_message(arena, challenge, true)), a);
	return a->yes ||
	    sshsig_check(
	        arena, blob, APPROVAL_NAMESPACE, str(approval_message(arena, challenge, false)), a);
}
