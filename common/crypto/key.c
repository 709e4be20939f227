#include "common/crypto/key.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <sys/stat.h>

#include "common/base/codec.h"
#include "common/base/error.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/crypto/digest.h"

enum {
	RAW = 32,
	DER_MAX = 48
};

/* DER leaves an Ed25519 key one spelling: a fixed prefix, then 32 bytes. */
struct form {
	const char *label;
	struct str prefix;
};

static const struct form pkcs8 = { "PRIVATE KEY",
	{ "\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20", 16 } };
static const struct form spki = { "PUBLIC KEY",
	{ "\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00", 12 } };

/* What OpenSSH hashes for a fingerprint: the type and the key, each after its length. */
static const struct str ssh_prefix = { "\0\0\0\x0bssh-ed25519\0\0\0\x20", 19 };

static bool
start_sodium(void)
{
	return sodium_init() >= 0 || fail(STATUS_ERROR, "libsodium did not start");
}

static void
set_id(struct public_key *key)
{
	struct hasher h;

	hash_start(&h);
	hash_add(&h, ssh_prefix);
	hash_add(&h, bytes(key->raw, RAW));

	struct digest d = hash_end(&h);
	char *end = stpcpy(key->id, "SHA256:");
	sodium_bin2base64(end, sizeof(key->id) - (size_t)(end - key->id), d.b, sizeof(d.b),
	    sodium_base64_VARIANT_ORIGINAL_NO_PADDING);
}

static void
from_seed(struct signing_key *key, unsigned char seed[RAW])
{
	crypto_sign_seed_keypair(key->public.raw, key->secret, seed);
	sodium_memzero(seed, RAW);
	set_id(&key->public);
}

static void
pem_write(struct buf *out, const struct form *form, const unsigned char raw[RAW])
{
	unsigned char der[DER_MAX];
	char text[2 * DER_MAX];

	memcpy(mempcpy(der, form->prefix.p, form->prefix.n), raw, RAW);
	sodium_bin2base64(
	    text, sizeof(text), der, form->prefix.n + RAW, sodium_base64_VARIANT_ORIGINAL);
	buf_printf(
	    out, "-----BEGIN %s-----\n%s\n-----END %s-----\n", form->label, text, form->label);
	sodium_memzero(der, sizeof(der));
	sodium_memzero(text, sizeof(text));
}

/* Read the block that starts at `begin`, if it is of this form. */
static bool
pem_read(const char *begin, const struct form *form, unsigned char raw[RAW])
{
	struct str body = str(begin);
	unsigned char der[DER_MAX];
	const char *end = strstr(begin, "-----END ");
	size_t n;

	if (!str_skip(&body, "-----BEGIN ") || !str_skip(&body, form->label) ||
	    !str_skip(&body, "-----") || !end || end < body.p)
		return false;
	bool ok = sodium_base642bin(der, sizeof(der), body.p, (size_t)(end - body.p), " \t\r\n", &n,
	              NULL, sodium_base64_VARIANT_ORIGINAL) == 0 &&
	    n == form->prefix.n + RAW && str_eq(bytes(der, form->prefix.n), form->prefix);
	if (ok)
		memcpy(raw, der + form->prefix.n, RAW);
	sodium_memzero(der, sizeof(der));
	return ok;
}

static void
wipe(struct buf *text)
{
	if (text->p)
		sodium_memzero(text->p, text->n);
	buf_free(text);
}

static bool
read_key_file(const char *path, struct buf *text, struct stat *st)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0 || fstat(fd, st) < 0 || !read_rest(fd, KEY_FILE_MAX, text))
		return fail(STATUS_INVALID, "key %s: %s", path, strerror(errno));
	errno = 0;
	if (text_is_utf16(buf_str(text)))
		return fail(STATUS_INVALID, "key %s: the text is UTF-16; save it as UTF-8", path);
	return start_sodium();
}

bool
key_generate(struct signing_key *key)
{
	unsigned char seed[RAW];

	if (!start_sodium())
		return false;
	random_fill(seed, sizeof(seed));
	from_seed(key, seed);
	return true;
}

bool
key_load(struct signing_key *key, const char *path)
{
	__attribute__((cleanup(wipe))) struct buf text = { 0 };
	unsigned char seed[RAW];
	struct stat st;

	if (!read_key_file(path, &text, &st))
		return false;

	const char *begin = strstr(buf_cstr(&text), "-----BEGIN PRIVATE");
	if (!begin || !pem_read(begin, &pkcs8, seed))
		return fail(STATUS_INVALID,
		    "key %s: not an unencrypted Ed25519 private key in PKCS#8 PEM; "
		    "make one with b-seal keygen",
		    path);
	from_seed(key, seed);
	if (st.st_mode & 077)
		return fail(
		    STATUS_INVALID, "key %s: other users have access to it; chmod 600 it", path);
	return true;
}

void
key_write_private(struct buf *out, const struct signing_key *key)
{
	pem_write(out, &pkcs8, key->secret); /* libsodium keeps the seed first */
}

void
key_write_public(struct buf *out, const struct public_key *key)
{
	pem_write(out, &spki, key->raw);
}

void
key_sign(const struct signing_key *key, struct str message, unsigned char out[SIGNATURE_SIZE])
{
	crypto_sign_detached(out, NULL, (const unsigned char *)message.p, message.n, key->secret);
}

bool
key_verifies(const struct public_key *key, struct str message, struct str signature)
{
	return signature.n == SIGNATURE_SIZE &&
	    crypto_sign_verify_detached((const unsigned char *)signature.p,
	        (const unsigned char *)message.p, message.n, key->raw) == 0;
}

void
trust_add(struct trust *trust, const struct public_key *key)
{
	trust->keys = must_realloc(trust->keys, trust->n + 1, sizeof(*key));
	trust->keys[trust->n++] = *key;
}

bool
trust_add_file(struct trust *trust, const char *path)
{
	__attribute__((cleanup(wipe))) struct buf text = { 0 };
	struct signing_key key;
	unsigned char seed[RAW];
	struct stat st;

	if (!read_key_file(path, &text, &st))
		return false;

	const char *begin = strstr(buf_cstr(&text), "-----BEGIN ");
	do {
		if (begin && pem_read(begin, &spki, key.public.raw))
			set_id(&key.public);
		else if (begin && pem_read(begin, &pkcs8, seed))
			from_seed(&key, seed);
		else
			return fail(STATUS_INVALID,
			    "key %s: not an Ed25519 key in PEM; "
			    "the signer gets one from b-seal pubkey",
			    path);
		sodium_memzero(key.secret, sizeof(key.secret));
		trust_add(trust, &key.public);
	} while ((begin = strstr(begin + 1, "-----BEGIN ")));
	return true;
}
