/* The line reader gives the same lines however its input is cut into reads. */
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/record/lines.h"
#include "t/unit/expect.h"

/* What is read is shown as "NUMBER:TEXT|" for each line. */
static const struct {
	bool documents;
	const char *input, *lines;
} cases[] = {
	{ false, "", "" },
	{ false, "\n \t\r\n", "" },
	{ false, "a\nb", "1:a|2:b|" },
	{ false, "\xef\xbb\xbf{}\r\n\r\n  b \r\n", "1:{}|3:b|" },
	{ false, "{\n}\n", "1:{|2:}|" },
	{ true, "\n{\r\n \"a\": [\n1]\n}\n{}\n", "2:{\r\n \"a\": [\n1]\n}|6:{}|" },
	{ true, "{\n\"}\\\"]\": 1\n}\nb", "1:{\n\"}\\\"]\": 1\n}|4:b|" },
	{ true, "{\"cut\n{}\n", "1:{\"cut|2:{}|" },
	{ true, "a {\n{\n\"b\": 1\n", "1:a {|2:{\n\"b\": 1|" },
};

/* Pieces are given to a file in memory, which unlike a pipe holds any amount. */
static void
feed(struct lines *l, struct str piece, struct buf *out)
{
	off_t end = lseek(l->fd, 0, SEEK_CUR) + (off_t)piece.n;
	struct line line;

	EXPECT(pwrite(l->fd, piece.p, piece.n, end - (off_t)piece.n) == (ssize_t)piece.n, piece);
	do {
		EXPECT(lines_fill(l), piece);
		while (lines_next(l, &line)) {
			struct hex digest = digest_hex(line.digest);

			buf_printf(out, "%" PRId64 ":", line.number);
			buf_put(out, line.too_long ? str(digest.s) : line.text);
			buf_putc(out, '|');
		}
	} while (lseek(l->fd, 0, SEEK_CUR) < end);
}

static bool
reads_as(struct str input, bool documents, size_t step, struct str wanted)
{
	struct lines l = { .fd = memfd_create("input", MFD_CLOEXEC), .documents = documents };
	AUTO_BUF struct buf out = { 0 };

	for (size_t i = 0; i < input.n; i += step)
		feed(&l, bytes(input.p + i, input.n - i < step ? input.n - i : step), &out);
	feed(&l, str(""), &out);
	EXPECT(l.ended && l.data.cap <= 3 * LINE_LIMIT, str("the end, in bounded memory"));
	close(l.fd);
	buf_free(&l.data);
	return str_eq(buf_str(&out), wanted);
}

static void
long_line(size_t size, bool last)
{
	AUTO_BUF struct buf input = { 0 }, wanted = { 0 };

	buf_puts(&input, "a\n");
	memset(buf_room(&input, size), 'x', size);
	input.n += size;

	struct str text = str_from(buf_str(&input), 2);
	struct hex digest = digest_hex(digest_of(text));
	buf_puts(&wanted, "1:a|2:");
	buf_put(&wanted, size > LINE_LIMIT ? str(digest.s) : text);
	buf_puts(&wanted, last ? "|" : "|3:b|");
	buf_puts(&input, last ? "" : "\nb\n");
	EXPECT(reads_as(buf_str(&input), false, MiB + 1, buf_str(&wanted)), buf_str(&wanted));
}

int
main(void)
{
	for (size_t i = 0; i < LEN(cases); i++) {
		struct str input = str(cases[i].input), wanted = str(cases[i].lines);

		for (size_t step = 1; step <= input.n + 1; step++)
			EXPECT(reads_as(input, cases[i].documents, step, wanted), input);
	}
	long_line(LINE_LIMIT, false);
	long_line(LINE_LIMIT + 1, false);
	long_line(LINE_LIMIT + 1, true);
	long_line(4 * LINE_LIMIT, false);
	return expect_end();
}
