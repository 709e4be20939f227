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

void
ssh_fingerprint(char id[FINGERPRINT_SIZE], struct digest d)
{
	char *end = stpcpy(id, "SHA256:");

	sodium_bin2base64(end, FINGERPRINT_SIZE - (size_t)(end - id), d.b, sizeof(d.b),
	    sodium_base64_VARIANT_ORIGINAL_NO_PADDING);
}

static void
set_id(struct public_key *key)
{
	struct hasher h;

	hash_start(&h);
	hash_add(&h, ssh_prefix);
	hash_add(&h, bytes(key->raw, KEY_SIZE));
	ssh_fingerprint(key->id, hash_end(&h));
}

static void
from_seed(struct signing_key *key, unsigned char seed[KEY_SIZE])
{
	crypto_sign_seed_keypair(key->public.raw, key->secret, seed);
	sodium_memzero(seed, KEY_SIZE);
	set_id(&key->public);
	*key->certificate = '\0';
}

static void
pem_write(struct buf *out, const struct form *form, const unsigned char raw[KEY_SIZE])
{
	unsigned char der[DER_MAX];
	char text[2 * DER_MAX];

	memcpy(der, form->prefix.p, form->prefix.n);
	memcpy(der + form->prefix.n, raw, KEY_SIZE);
	sodium_bin2base64(
	    text, sizeof(text), der, form->prefix.n + KEY_SIZE, sodium_base64_VARIANT_ORIGINAL);
	buf_printf(
	    out, "-----BEGIN %s-----\n%s\n-----END %s-----\n", form->label, text, form->label);
	sodium_memzero(der, sizeof(der));
	sodium_memzero(text, sizeof(text));
}

/* Decode the block that starts at `begin`, if it has this label and fits in *size. */
static bool
pem_decode(const char *begin, const char *label, void *out, size_t *size)
{
	struct str body = str(begin);
	const char *end = strstr(begin, "-----END ");

	return str_skip(&body, "-----BEGIN ") && str_skip(&body, label) &&
	    str_skip(&body, "-----") && end && end >= body.p &&
	    sodium_base642bin(out, *size, body.p, (size_t)(end - body.p), " \t\r\n", size, NULL,
	        sodium_base64_VARIANT_ORIGINAL) == 0;
}

static bool
strip_prefix(struct str data, struct str prefix, unsigned char raw[KEY_SIZE])
{
	if (data.n != prefix.n + KEY_SIZE || !str_eq(bytes(data.p, prefix.n), prefix))
		return false;
	memcpy(raw, data.p + prefix.n, KEY_SIZE);
	return true;
}

static bool
pem_read(const char *begin, const struct form *form, unsigned char raw[KEY_SIZE])
{
	unsigned char der[DER_MAX];
	size_t n = sizeof(der);
	bool ok = pem_decode(begin, form->label, der, &n) &&
	    strip_prefix(bytes(der, n), form->prefix, raw);

	sodium_memzero(der, sizeof(der));
	return ok;
}

void
buf_wipe(struct buf *text)
{
	if (text->p)
		sodium_memzero(text->p, text->n);
	buf_free(text);
}

bool
key_file_read(const char *path, struct buf *text, unsigned *mode)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0 || !read_rest(fd, KEY_FILE_MAX, text))
		return fail(STATUS_INVALID, "key %s: %s", path, strerror(errno));
	errno = 0;
	*mode = st.st_mode;
	if (text_is_utf16(buf_str(text)))
		return fail(STATUS_INVALID, "key %s: the text is UTF-16; save it as UTF-8", path);
	return start_sodium();
}

void
key_from_raw(struct public_key *key, const void *raw)
{
	memmove(key->raw, raw, KEY_SIZE);
	set_id(key);
}

bool
key_from_pem(struct public_key *key, const char *block)
{
	struct signing_key pair;
	unsigned char raw[KEY_SIZE];

	if (pem_read(block, &spki, raw)) {
		key_from_raw(key, raw);
		return true;
	}
	if (!pem_read(block, &pkcs8, raw))
		return false;
	from_seed(&pair, raw);
	sodium_memzero(pair.secret, sizeof(pair.secret));
	*key = pair.public;
	return true;
}

bool
key_from_word(struct public_key *key, struct str word)
{
	AUTO_BUF struct buf data = { 0 };
	unsigned char raw[KEY_SIZE];
	bool ok = (word.n == 2 * sizeof(raw) &&
	              sodium_hex2bin(raw, sizeof(raw), word.p, word.n, NULL, NULL, NULL) == 0) ||
	    (base64_decode(&data, word) &&
	        (strip_prefix(buf_str(&data), spki.prefix, raw) ||
	            strip_prefix(buf_str(&data), ssh_prefix, raw)));

	if (ok)
		key_from_raw(key, raw);
	return ok && start_sodium();
}

bool
key_find_certificate(const char *text, char certificate[CERTIFICATE_MAX + 1])
{
	size_t n = 0;

	for (; (text = strstr(text, "-----BEGIN " CERTIFICATE_LABEL)); text++) {
		n = CERTIFICATE_MAX;
		if (!pem_decode(text, CERTIFICATE_LABEL, certificate, &n) || n == 0 ||
		    !*certificate)
			return false;
	}
	certificate[n] = '\0';
	return true;
}

bool
key_generate(struct signing_key *key)
{
	unsigned char seed[KEY_SIZE];

	if (!start_sodium())
		return false;
	random_fill(seed, sizeof(seed));
	from_seed(key, seed);
	return true;
}

bool
key_load(struct signing_key *key, const char *path)
{
	AUTO_WIPE struct buf text = { 0 };
	unsigned char seed[KEY_SIZE];
	unsigned mode;

	if (!key_file_read(path, &text, &mode))
		return false;

	const char *begin = strstr(buf_cstr(&text), "-----BEGIN PRIVATE");
	if (!begin || !pem_read(begin, &pkcs8, seed))
		return fail(STATUS_INVALID,
		    "key %s: not an unencrypted Ed25519 private key in PKCS#8 PEM; "
		    "make one with b-seal keygen",
		    path);
	from_seed(key, seed);
	if (!key_find_certificate(text.p, key->certificate))
		return fail(STATUS_INVALID,
		    "key %s: its certificate is damaged; get another from b-seal certify", path);
	if (mode & 077)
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
key_write_certificate(struct buf *out, struct str certificate)
{
	armor_put(out, CERTIFICATE_LABEL, certificate, PEM_COLUMNS);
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
