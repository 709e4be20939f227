#include "common/approval/key.h"

#include <bearssl.h>
#include <sodium.h>

#include "common/base/codec.h"
#include "common/base/text.h"
#include "common/crypto/digest.h"

const char *const approver_types[] = { "sk-ssh-ed25519@openssh.com",
	"sk-ecdsa-sha2-nistp256@openssh.com", "bulkhead-token-p256" };

static bool
is_software(struct str type)
{
	return str_skip(&type, "ssh-") || str_skip(&type, "ecdsa-");
}

/* Multiplying by one fails for what is not on the curve. */
static bool
is_point(enum approver_type type, struct str point)
{
	unsigned char copy[P256_POINT_SIZE];

	if (type == APPROVER_SK_ED25519)
		return point.n == crypto_sign_PUBLICKEYBYTES &&
		    crypto_core_ed25519_is_valid_point((const unsigned char *)point.p);
	return point.n == sizeof(copy) &&
	    br_ec_p256_m31.mul(memcpy(copy, point.p, point.n), point.n, (const unsigned char *)"\1",
	        1, BR_EC_secp256r1);
}

bool
approver_key_parse(struct str blob, struct approver_key *key)
{
	struct str rest = blob, type = str(""), curve;

	*key = (struct approver_key){ .blob = blob };
	ssh_take_string(&rest, &type);
	while (key->type < APPROVER_TYPES && !str_eq(type, str(approver_types[key->type])))
		key->type++;
	if (is_software(type))
		return fail(STATUS_REFUSED,
		    "that is a software key, which can't approve; make one with ssh-keygen -t "
		    "ed25519-sk");
	if (key->type == APPROVER_TYPES ||
	    (key->type == APPROVER_SK_ECDSA &&
	        (!ssh_take_string(&rest, &curve) || !str_eq(curve, str("nistp256")))) ||
	    !ssh_take_string(&rest, &key->point) || !is_point(key->type, key->point) ||
	    (key->type != APPROVER_TOKEN && !ssh_take_string(&rest, &key->application)) || rest.n)
		return fail(STATUS_INVALID,
		    "the key is damaged, or is not one of ed25519-sk, ecdsa-sk or a bulkhead "
		    "token");
	ssh_fingerprint(key->id, digest_of(blob));
	return true;
}

static struct str
take_word(struct str *line)
{
	size_t n = 0;

	while (n < line->n && line->p[n] != ' ' && line->p[n] != '\t')
		n++;

	struct str word = bytes(line->p, n);
	*line = text_trim(str_from(*line, n));
	return word;
}

bool
approver_line_parse(
    struct arena *arena, struct str line, struct approver_key *key, struct str *comment)
{
	AUTO_BUF struct buf blob = { 0 };

	*comment = text_trim(line);

	struct str type = take_word(comment);
	if (!base64_decode(&blob, take_word(comment)) || blob.n == 0)
		return fail(
		    STATUS_INVALID, "expected a key's type and then the key, as in a .pub file");
	return approver_key_parse(bytes(arena_str(arena, buf_str(&blob)), blob.n), key) &&
	    (str_eq(type, str(approver_types[key->type])) ||
	        fail(STATUS_INVALID, "the key is of type %s, and its line says otherwise",
	            approver_types[key->type]));
}

const char *
approver_line(struct arena *arena, const struct approver_key *key)
{
	AUTO_BUF struct buf line = { 0 };

	buf_printf(&line, "%s ", approver_types[key->type]);
	base64_encode(&line, key->blob);
	return arena_str(arena, buf_str(&line));
}

struct str
token_key_blob(struct arena *arena, const unsigned char point[P256_POINT_SIZE])
{
	AUTO_BUF struct buf blob = { 0 };

	ssh_put_string(&blob, str(approver_types[APPROVER_TOKEN]));
	ssh_put_string(&blob, bytes(point, P256_POINT_SIZE));
	return bytes(arena_str(arena, buf_str(&blob)), blob.n);
}
