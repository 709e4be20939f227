#include "common/record/ending.h"

#include <inttypes.h>

const char *
run_ending(struct arena *arena, const struct json *run)
{
	const char *end = json_text_at(run, "end");
	int64_t ms = json_to_int(json_get(run, "wall_ms"), 0);
	AUTO_BUF struct buf text = { 0 };

	buf_puts(&text, end ? end : "?");
	if (streq(end, "exit") || streq(end, "signal"))
		buf_printf(&text, " %" PRId64, json_to_int(json_get(run, end), -1));
	if (ms < 60000)
		buf_printf(&text, ", %" PRId64 ".%03" PRId64 " s", ms / 1000, ms % 1000);
	else
		buf_printf(&text, ", %" PRId64 "m %" PRId64 "s", ms / 60000, ms / 1000 % 60);
	return arena_str(arena, buf_str(&text));
}
