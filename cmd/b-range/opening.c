#include <errno.h>
#include <sodium.h>

#include "cmd/b-range/range.h"
#include "common/base/codec.h"

#define MAGIC "bulkhead opening 1\n"

enum {
	VALUE_SIZE = OPENING_SIZE - ELEMENT_SIZE,
	SEALED_SIZE = OPENING_SIZE + crypto_box_SEALBYTES
};

void
opening_wipe(struct opening *o)
{
	sodium_memzero(o, sizeof(*o));
}

struct point
opening_commitment(const struct opening *o)
{
	return commit_to(scalar_of(o->value), o->blinding);
}

bool
opening_matches(const struct opening *o, struct point commitment)
{
	return crypto_verify_32(opening_commitment(o).b, commitment.b) == 0 ||
	    fail(STATUS_FORGED, "the value and blinding are not those of the commitment");
}

bool
opening_read_blinding(const struct json *hex, struct opening *o)
{
	return (json_read_hex(hex, o->blinding.b, ELEMENT_SIZE) &&
	           scalar_is_canonical(o->blinding) &&
	           !sodium_is_zero(o->blinding.b, ELEMENT_SIZE)) ||
	    fail(STATUS_INVALID,
	        "blinding must be a random scalar, as 64 hexadecimal digits, little-endian and "
	        "reduced");
}

static void
pack(const struct opening *o, struct buf *out)
{
	for (int i = 0; i < VALUE_SIZE; i++)
		buf_putc(out, (char)(o->value >> 8 * i));
	buf_put(out, bytes(o->blinding.b, ELEMENT_SIZE));
}

static bool
unpack(const char *packed, struct opening *o)
{
	__extension__ unsigned __int128 bits = 0;

	for (int i = VALUE_SIZE; i-- > 0;)
		bits = bits << 8 | (unsigned char)packed[i];
	o->value = (wide)bits;
	memcpy(o->blinding.b, packed + VALUE_SIZE, ELEMENT_SIZE);
	return (((o->value >> 64) == 0) | ((o->value >> 63) == -1)) &&
	    scalar_is_canonical(o->blinding);
}

static struct hex
name_of(struct point commitment)
{
	struct hex name;

	hex_encode(name.s, bytes(commitment.b, ELEMENT_SIZE));
	return name;
}

bool
openings_open(struct ranger *g)
{
	return g->openings >= 0 ||
	    ((*g->store.state.path || state_open(&g->store.state)) &&
	        (g->openings = state_dir(&g->store.state, "openings")) >= 0);
}

bool
opening_save(struct ranger *g, const struct opening *o, struct point commitment)
{
	AUTO_WIPE struct buf file = { 0 };

	buf_room(&file, strlen(MAGIC) + OPENING_SIZE);
	buf_puts(&file, MAGIC);
	pack(o, &file);
	return openings_open(g) &&
	    (file_put(g->openings, name_of(commitment).s, buf_str(&file), 0600, PUT_SYNC) ||
	        fail_errno("can't keep the opening in %s/openings", g->store.state.path));
}

bool
opening_load(struct ranger *g, struct point commitment, struct opening *o)
{
	AUTO_WIPE struct buf file = { 0 };
	struct hex name = name_of(commitment);

	if (!openings_open(g))
		return false;
	if (!file_read(g->openings, name.s, KiB, &file))
		return fail(STATUS_ERROR,
		    "%s/openings/%s: %s; use the state directory that made it", g->store.state.path,
		    name.s, strerror(errno));

	struct str packed = buf_str(&file);
	return (str_skip(&packed, MAGIC) && packed.n == OPENING_SIZE && unpack(packed.p, o) &&
	           opening_matches(o, commitment)) ||
	    fail(STATUS_ERROR, "%s/openings/%s is damaged", g->store.state.path, name.s);
}

bool
opening_seal(const struct opening *o, const struct public_key *to, struct json *line)
{
	unsigned char key[crypto_box_PUBLICKEYBYTES], sealed[SEALED_SIZE];
	AUTO_WIPE struct buf packed = { 0 };

	buf_room(&packed, OPENING_SIZE);
	pack(o, &packed);
	if (crypto_sign_ed25519_pk_to_curve25519(key, to->raw) != 0 ||
	    crypto_box_seal(sealed, (const unsigned char *)packed.p, packed.n, key) != 0)
		return fail(STATUS_INVALID, "%s is not a sound Ed25519 key", to->id);
	json_set_text(line, "to", to->id);
	json_set_hex(line, "sealed", bytes(sealed, sizeof(sealed)));
	return true;
}

bool
opening_unseal(const struct json *line, const struct signing_key *as, struct opening *o)
{
	unsigned char public[crypto_box_PUBLICKEYBYTES], secret[crypto_box_SECRETKEYBYTES],
	    sealed[SEALED_SIZE];
	const char *to = json_text_at(line, "to");
	AUTO_WIPE struct buf packed = { 0 };
	char *room = buf_room(&packed, OPENING_SIZE);

	if (!streq(to, as->public.id))
		return fail(STATUS_REFUSED,
		    "the opening is for the key %.60s; name that key's private file with --as",
		    to ? to : "of nobody");

	bool ok = json_read_hex(json_get(line, "sealed"), sealed, sizeof(sealed)) &&
	    crypto_sign_ed25519_pk_to_curve25519(public, as->public.raw) == 0 &&
	    crypto_sign_ed25519_sk_to_curve25519(secret, as->secret) == 0 &&
	    crypto_box_seal_open((unsigned char *)room, sealed, sizeof(sealed), public, secret) ==
	        0 &&
	    unpack(room, o);
	sodium_memzero(secret, sizeof(secret));
	return ok || fail(STATUS_FORGED, "the sealed opening has been changed");
}
