#include "common/json/words.h"

#include "common/base/text.h"

const char *
shell_words(struct arena *arena, const struct json *list)
{
	AUTO_BUF struct buf text = { 0 };

	for (size_t i = 0; i < json_count(list); i++) {
		buf_puts(&text, i ? " " : "");
		text_quote(&text, json_to_bytes(arena, json_item(list, i)));
	}
	return arena_str(arena, buf_str(&text));
}

const char *
comma_words(struct arena *arena, const struct json *list, const char *if_empty)
{
	AUTO_BUF struct buf text = { 0 };

	for (size_t i = 0; i < json_count(list); i++) {
		const char *item = json_to_text(json_item(list, i));

		buf_printf(&text, "%s%s", i ? ", " : "", item ? item : "?");
	}
	return text.n ? arena_str(arena, buf_str(&text)) : if_empty;
}

const char *
word_at(struct arena *arena, const struct json *object, const char *path)
{
	const char *text = json_to_name(arena, json_at(object, path));

	return text ? text : "?";
}

void
put_row(struct buf *out, int width, const char *label, const char *format, ...)
{
	AUTO_BUF struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	buf_printf(out, "  %-*s", width, label);
	text_escape(out, buf_str(&text));
	buf_putc(out, '\n');
}
