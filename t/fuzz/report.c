/* A line that b-report is given, in each of its formats. */
#include "cmd/b-report/report.h"
#include "t/fuzz/lib/fuzz.h"

__typeof__(output_drain) __wrap_output_drain;
__typeof__(output_flush) __wrap_output_flush;

static struct buf written;

void
__wrap_output_drain(struct buf *out UNUSED)
{
}

void
__wrap_output_flush(struct buf *out)
{
	buf_put(&written, buf_str(out));
	out->n = 0;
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
