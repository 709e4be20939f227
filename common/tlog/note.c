#include "common/tlog/note.h"

#include <inttypes.h>

#include "common/base/codec.h"
#include "common/base/text.h"

#define SIGNATURE_MARK "\xe2\x80\x94 " /* an em dash and a space */

struct signature {
	struct key_id id;
	unsigned char b[SIGNATURE_SIZE];
};

struct cosignature {
	struct key_id id;
	unsigned char big_endian_time[8];
	unsigned char b[SIGNATURE_SIZE];
};

void
note_add_line(struct buf *out, struct str name, struct str data)
{
	buf_puts(out, SIGNATURE_MARK);
	buf_put(out, name);
	buf_putc(out, ' ');
	base64_encode(out, data);
	buf_putc(out, '\n');
}

void
note_sign(struct buf *out, struct str text, struct str name, const struct signing_key *key)
{
	struct signature s = { .id = vkey_id(name, VKEY_LOG, &key->public) };

	key_sign(key, text, s.b);
	buf_put(out, text);
	buf_putc(out, '\n');
	note_add_line(out, name, bytes(&s, sizeof(s)));
}

static struct str
cosigned_message(struct buf *message, struct str text, uint64_t time)
{
	buf_printf(message, "cosignature/v1\ntime %" PRIu64 "\n", time);
	buf_put(message, text);
	return buf_str(message);
}

void
note_cosign(
    struct buf *out, struct str text, struct str name, const struct signing_key *key, int64_t time)
{
	AUTO_BUF struct buf message = { 0 };
	struct cosignature s = { .id = vkey_id(name, VKEY_WITNESS, &key->public) };

	for (size_t b = 0; b < sizeof(s.big_endian_time); b++)
		s.big_endian_time[b] = (unsigned char)((uint64_t)time >> (56 - 8 * b));
	key_sign(key, cosigned_message(&message, text, (uint64_t)time), s.b);
	note_add_line(out, name, bytes(&s, sizeof(s)));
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

bool
note_same_text(struct str a, struct str b)
{
	return note_text(a, &a) && note_text(b, &b) && str_eq(a, b);
}

bool
note_parse(struct str whole, struct note *note)
{
	if (!note_text(whole, &note->text))
		return false;
	note->n = 0;
	for (struct str rest = str_from(whole, note->text.n + 1); rest.n; note->n++) {
		struct note_line *line = &note->lines[note->n];

		if (note->n == NOTE_SIGNATURES_MAX || !str_cut(&rest, '\n', &line->base64) ||
		    !str_skip(&line->base64, SIGNATURE_MARK) ||
		    !str_cut(&line->base64, ' ', &line->name))
			return false;
	}
	return note->n > 0;
}

bool
note_find_line(const struct note *note, struct str name, struct buf *data)
{
	for (size_t i = 0; i < note->n; i++)
		if (str_eq(note->lines[i].name, name))
			return base64_decode(data, note->lines[i].base64);
	return false;
}

/* Decode the line into `out` if it has this name, size and id. */
static bool
claims(const struct note_line *line, struct str name, struct key_id id, void *out, size_t size)
{
	return str_eq(line->name, name) && base64_decode_exact(line->base64, out, size) &&
	    memcmp(out, id.b, KEY_ID_SIZE) == 0;
}

enum finding
note_signed_by(const struct note *note, struct str name, const struct public_key *key)
{
	struct key_id id = vkey_id(name, VKEY_LOG, key);
	enum finding found = SIGNATURE_ABSENT;
	struct signature s;

	for (size_t i = 0; i < note->n; i++) {
		if (!claims(&note->lines[i], name, id, &s, sizeof(s)))
			continue;
		if (!key_verifies(key, note->text, bytes(s.b, sizeof(s.b))))
			return SIGNATURE_FAILS;
		found = SIGNATURE_HOLDS;
	}
	return found;
}

enum finding
note_cosigned_by(const struct note *note, const struct vkey *witness, int64_t *time)
{
	struct key_id id = vkey_id(str(witness->name), VKEY_WITNESS, &witness->key);
	enum finding found = SIGNATURE_ABSENT;
	struct cosignature s;

	*time = INT64_MAX;
	for (size_t i = 0; i < note->n; i++) {
		AUTO_BUF struct buf message = { 0 };

		if (!claims(&note->lines[i], str(witness->name), id, &s, sizeof(s)))
			continue;

		uint64_t when = 0;
		for (size_t b = 0; b < sizeof(s.big_endian_time); b++)
			when = when << 8 | s.big_endian_time[b];
		if (when == 0 || when > INT64_MAX ||
		    !key_verifies(&witness->key, cosigned_message(&message, note->text, when),
		        bytes(s.b, sizeof(s.b))))
			return SIGNATURE_FAILS;
		*time = min64(*time, (int64_t)when);
		found = SIGNATURE_HOLDS;
	}
	return found;
}
