#include "common/tlog/checkpoint.h"

#include "common/base/codec.h"
#include "common/base/text.h"
#include "common/tlog/note.h"

#define PROOF_HEADER "c2sp.org/tlog-proof@v1\n"

static void
write_hash(struct buf *out, const struct digest *hash)
{
	base64_encode(out, digest_bytes(hash));
	buf_putc(out, '\n');
}

static bool
read_hash(struct str *rest, struct digest *hash)
{
	struct str line;

	return str_cut(rest, '\n', &line) && base64_decode_exact(line, hash->b, sizeof(hash->b));
}

static bool
read_number(struct str *rest, int64_t *number)
{
	struct str line;

	return str_cut(rest, '\n', &line) && text_to_int(line, number) && *number <= JSON_INT_MAX;
}

void
checkpoint_sign(struct buf *note, const struct checkpoint *c, const struct signing_key *key)
{
	AUTO_BUF struct buf text = { 0 };

	buf_put(&text, c->origin);
	buf_putc(&text, '\n');
	buf_int(&text, c->size);
	buf_putc(&text, '\n');
	write_hash(&text, &c->root);
	note_sign(note, buf_str(&text), c->origin, key);
}

bool
checkpoint_parse(struct str note, struct checkpoint *c)
{
	struct str text;

	return note_text(note, &text) && str_cut(&text, '\n', &c->origin) && c->origin.n > 0 &&
	    read_number(&text, &c->size) && read_hash(&text, &c->root);
}

void
proof_write(struct buf *out, const struct tlog_proof *proof)
{
	buf_puts(out, PROOF_HEADER "index ");
	buf_int(out, proof->index);
	buf_putc(out, '\n');
	for (size_t i = 0; i < proof->path.n; i++)
		write_hash(out, &proof->path.hashes[i]);
	buf_putc(out, '\n');
	buf_put(out, proof->note);
}

bool
proof_parse(struct str text, struct tlog_proof *proof)
{
	struct str extra;

	if (!str_skip(&text, PROOF_HEADER) ||
	    (str_skip(&text, "extra ") && !str_cut(&text, '\n', &extra)) ||
	    !str_skip(&text, "index ") || !read_number(&text, &proof->index))
		return false;
	for (proof->path.n = 0; !str_skip(&text, "\n"); proof->path.n++)
		if (proof->path.n == PROOF_MAX ||
		    !read_hash(&text, &proof->path.hashes[proof->path.n]))
			return false;
	proof->note = text;
	return true;
}
