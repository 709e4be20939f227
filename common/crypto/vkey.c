#include "common/crypto/vkey.h"

#include "common/base/codec.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/crypto/digest.h"

bool
vkey_name_ok(struct str name)
{
	for (size_t i = 0; i < name.n; i++)
		if (name.p[i] <= ' ' || name.p[i] > '~' || name.p[i] == '+')
			return false;
	return name.n > 0 && name.n <= KEY_NAME_MAX;
}

struct key_id
vkey_id(struct str name, enum vkey_type type, const struct public_key *key)
{
	const char between[] = { '\n', (char)type };
	struct key_id id;
	struct hasher h;

	hash_start(&h);
	hash_add(&h, name);
	hash_add(&h, bytes(between, sizeof(between)));
	hash_add(&h, bytes(key->raw, KEY_SIZE));
	memcpy(id.b, hash_end(&h).b, KEY_ID_SIZE);
	return id;
}

void
vkey_write(struct buf *out, struct str name, enum vkey_type type, const struct public_key *key)
{
	unsigned char typed[1 + KEY_SIZE] = { type };
	char id[2 * KEY_ID_SIZE + 1];

	memcpy(typed + 1, key->raw, KEY_SIZE);
	hex_encode(id, bytes(vkey_id(name, type, key).b, KEY_ID_SIZE));
	buf_put(out, name);
	buf_printf(out, "+%s+", id);
	base64_encode(out, bytes(typed, sizeof(typed)));
}

bool
vkey_parse(struct str text, struct vkey *v)
{
	unsigned char typed[1 + KEY_SIZE];
	char expected[2 * KEY_ID_SIZE + 1];
	struct str name, id;

	if (!str_cut(&text, '+', &name) || !vkey_name_ok(name) || !str_cut(&text, '+', &id) ||
	    !base64_decode_exact(text, typed, sizeof(typed)) ||
	    (typed[0] != VKEY_LOG && typed[0] != VKEY_WITNESS))
		return fail(STATUS_INVALID, "not an Ed25519 verifier key, which is NAME+ID+KEY");
	str_copy(v->name, name);
	v->type = typed[0];
	key_from_raw(&v->key, typed + 1);
	hex_encode(expected, bytes(vkey_id(name, v->type, &v->key).b, KEY_ID_SIZE));
	return text_is_word(id, expected) ||
	    fail(STATUS_INVALID,
	        "the verifier key's id does not fit its name and key; copy it again");
}
