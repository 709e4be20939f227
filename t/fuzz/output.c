/* A program's output, as it is cut for a model by b-mcp serve, and quoted by b-admit. */
#include "cmd/b-admit/scanner.h"
#include "cmd/b-mcp/serve-result.c" /* NOLINT(bugprone-suspicious-include): for its cutters */
#include "t/fuzz/lib/fuzz.h"

enum {
	MOST_LEAST = 16 /* as for --max-output */
};

/* Part after part, they give back just the bytes. */
static void
read_in_parts(struct arena *arena, const struct stored *s, int64_t most, struct str content)
{
	AUTO_BUF struct buf all = { 0 };

	for (int64_t offset = 0; offset >= 0 && offset < s->size;) {
		struct report r = { json_new(arena, JSON_OBJECT), { 0 } };
		AUTO_BUF struct buf part = { 0 };

		MUST(offset == (int64_t)all.n && take_part(s, offset, most, &r, &part));
		MUST(part.n && utf8_valid(buf_str(&part)));
		if (json_get(r.facts, "encoding"))
			MUST(base64_decode(&all, buf_str(&part)));
		else
			buf_put(&all, buf_str(&part));
		offset = json_to_int(json_get(r.facts, "next_offset"), -1);
	}
	MUST(str_eq(buf_str(&all), content));
}

static void
quote(struct arena *arena, struct str words)
{
	struct scan_outcome o = { .word_bytes = (size_t)min64((int64_t)words.n, sizeof(o.words)) };

	memcpy(o.words, words.p, o.word_bytes);

	const char *line = scanner_words(&(struct scanner){ arena, .cwd_path = "/scan" }, &o);
	must_be_harmless(str(line));
	MUST(!strchr(line, '\n'));
}

void
fuzz(struct arena *arena, struct str input)
{
	int64_t most = MOST_LEAST + take_byte(&input), lost = take_byte(&input) & 1;
	int64_t offset = take_byte(&input), size = (int64_t)input.n;
	struct stored s = { input_fd(input), size, size + lost, 0 };
	struct report r = { json_new(arena, JSON_OBJECT), { 0 } };
	AUTO_BUF struct buf text = { 0 };

	MUST(take_ends(&s, most, &r, &text));
	MUST(!utf8_valid(input) || utf8_valid(buf_str(&text)));
	MUST(take_part(&s, offset, most, &r, &text) || (lost && offset >= size));
	read_in_parts(arena, &s, most + size / 8, input);
	quote(arena, input);
}
