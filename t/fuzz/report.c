/* A line that b-report is given, in each of its formats. */
#include <unistd.h>

#include "cmd/b-report/report.h"
#include "common/base/file.h"
#include "t/fuzz/lib/fuzz.h"

__typeof__(write_all) __real_write_all, __wrap_write_all;

static struct buf written;

bool
__wrap_write_all(int fd, struct str text)
{
	if (fd != STDOUT_FILENO)
		return __real_write_all(fd, text);
	buf_put(&written, text);
	return true;
}

void
fuzz(struct arena *arena, struct str input)
{
	static const struct format *const formats[] = { &tap_format, &junit_format, &html_format };
	struct result r = { .arena = arena, .number = 1, .name = "not verified" };

	if (!result_read(&r, (struct line){ .text = input }))
		result_fail(&r);
	for (size_t i = 0; i < LEN(formats); i++) {
		AUTO_BUF struct buf out = { 0 };

		formats[i]->add(&out, &r);
		formats[i]->end(&out, &(struct totals){ .all = 1, .worst = r.status });
		output_flush(&out);
		must_be_harmless(buf_str(&written));
		MUST(!strcasestr(buf_cstr(&written), "<script") || formats[i] == &tap_format);
		buf_free(&written);
	}
}
