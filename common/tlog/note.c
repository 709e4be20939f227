#include "common/tlog/note.h"

#include "common/base/codec.h"
#include "common/base/text.h"
#include "common/crypto/digest.h"

#define SIGNATURE_MARK "\xe2\x80\x94 " /* an em dash and a space */

enum {
	KEY_ID_SIZE = 4,
	SIGNATURES_MAX = 100
};

/* A key's id is the first bytes of this. */
static struct digest
key_hash(struct str name, const struct public_key *key)
{
	struct hasher h;

	hash_start(&h);
	hash_add(&h, name);
	hash_add(&h, str("\n\1"));
	hash_add(&h, bytes(key->raw, sizeof(key->raw)));
	return hash_end(&h);
}

bool
note_name_ok(struct str name)
{
	for (size_t i = 0; i < name.n; i++)
		if (name.p[i] <= ' ' || name.p[i] > '~' || name.p[i] == '+')
			return false;
	return name.n > 0;
}

void
note_sign(struct buf *out, struct str text, struct str name, const struct signing_key *key)
{
	unsigned char line[KEY_ID_SIZE + SIGNATURE_SIZE];

	memcpy(line, key_hash(name, &key->public).b, KEY_ID_SIZE);
	key_sign(key, text, line + KEY_ID_SIZE);
	buf_put(out, text);
	buf_puts(out, "\n" SIGNATURE_MARK);
	buf_put(out, name);
	buf_putc(out, ' ');
	base64_encode(out, bytes(line, sizeof(line)));
	buf_putc(out, '\n');
}

bool
note_text(struct str note, struct str *text)
{
	*text = bytes(note.p, 0);
	if (note.n > NOTE_MAX || !utf8_valid(note))
		return false;
	for (size_t i = 0; i < note.n; i++) {
		if ((unsigned char)note.p[i] < ' ' && note.p[i] != '\n')
			return false;
		if (i > 0 && note.p[i] == '\n' && note.p[i - 1] == '\n')
			text->n = i;
	}
	return text->n > 0;
}

/* Count a signature in *good if it is a trusted key's. False if it claims to be, and fails. */
static bool
check_line(
    struct str text, struct str name, struct str encoded, const struct trust *trust, int *good)
{
	char line[KEY_ID_SIZE + SIGNATURE_SIZE];

	if (!base64_decode_exact(encoded, line, sizeof(line)))
		return true;
	for (size_t i = 0; i < trust->n; i++) {
		if (memcmp(line, key_hash(name, &trust->keys[i]).b, KEY_ID_SIZE) == 0) {
			++*good;
			return key_verifies(
			    &trust->keys[i], text, bytes(line + KEY_ID_SIZE, SIGNATURE_SIZE));
		}
	}
	return true;
}

bool
note_verify(struct str note, struct str name, const struct trust *trust)
{
	struct str text, line, signer;
	int good = 0, seen = 0;

	if (!note_text(note, &text))
		return false;
	for (struct str rest = str_from(note, text.n + 1); rest.n;) {
		if (++seen > SIGNATURES_MAX || !str_cut(&rest, '\n', &line) ||
		    !str_skip(&line, SIGNATURE_MARK) || !str_cut(&line, ' ', &signer))
			return false;
		if (str_eq(signer, name) && !check_line(text, name, line, trust, &good))
			return false;
	}
	return good > 0;
}
