/* Cutting input into lines, which must not depend on how the bytes arrive. */
#include "common/record/lines.h"
#include "common/record/record.h"
#include "t/fuzz/lib/fuzz.h"

static void
cut(struct str input, bool documents, int64_t step, struct buf *all)
{
	struct lines in = { .fd = input_fd(input), .documents = documents };

	while (!in.ended) {
		in.end = min64(in.end + step, (int64_t)input.n);
		MUST(lines_fill(&in));
		for (struct line line; lines_next(&in, &line);) {
			buf_int(all, line.number);
			buf_put(all, line.text);
		}
	}
	buf_free(&in.data);
}

void
fuzz(struct arena *arena UNUSED, struct str input)
{
	AUTO_BUF struct buf whole = { 0 }, pieces = { 0 };
	unsigned how = take_byte(&input);

	is_tar(input);
	cut(input, how & 1, LINE_LIMIT, &whole);
	cut(input, how & 1, 1 + how / 2 + (int64_t)input.n / 16, &pieces);
	MUST(str_eq(buf_str(&whole), buf_str(&pieces)));
}
