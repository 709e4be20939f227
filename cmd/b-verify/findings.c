/* What is found only after the last record, and belongs to none. */
#include "cmd/b-verify/verify.h"

void
findings_add(struct findings *f)
{
	cli_failure();
	if (error_status() <= f->status)
		return;
	f->status = error_status();
	f->reason.n = 0;
	buf_puts(&f->reason, error_text());
}

int
findings_print(const struct findings *f, bool text)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf out = { 0 };
	struct record r = { .arena = &arena };

	if (f->status == STATUS_OK)
		return (int)f->status;
	error_set(f->status, "%.*s", (int)f->reason.n, f->reason.p);
	record_for_input(&r);
	if (text) {
		summary_for_people(&out, &arena, r.json);
	} else {
		json_write(&out, r.json);
		buf_putc(&out, '\n');
	}
	return (int)max64(f->status, cli_print(buf_str(&out)));
}
