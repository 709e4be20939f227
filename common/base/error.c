#include "common/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/base/buf.h"
#include "common/base/file.h"
#include "common/base/text.h"

enum {
	ERROR_MAX = 1024
};

static const char *const names[] = {
	[STATUS_OK] = "ok",
	[STATUS_FAILED] = "failed",
	[STATUS_INVALID] = "invalid",
	[STATUS_REFUSED] = "refused",
	[STATUS_UNSEALED] = "unsealed",
	[STATUS_ERROR] = "error",
	[STATUS_FORGED] = "forged",
};

static const char *tool = "bulkhead";
static _Thread_local enum status last_status;
static _Thread_local char last_text[ERROR_MAX];

const char *
status_name(enum status status)
{
	return names[status];
}

bool
status_parse(const char *name, enum status *status)
{
	for (size_t i = 0; i < LEN(names); i++) {
		if (streq(name, names[i])) {
			*status = (enum status)i;
			return true;
		}
	}
	return false;
}

/* The arguments may point into the last failure's text, so the new one is built aside. */
static void PRINTF(3, 0)
    remember(enum status status, const char *cause, const char *format, va_list args)
{
	int saved = errno;
	char text[ERROR_MAX];

	vsnprintf(text, sizeof(text), format, args);
	size_t n = strlen(text);
	if (cause)
		snprintf(text + n, sizeof(text) - n, ": %s", cause);
	memcpy(last_text, text, strlen(text) + 1);
	last_status = status;
	errno = saved;
}

void
error_set(enum status status, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	remember(status, NULL, format, args);
	va_end(args);
}

void
error_set_errno(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	remember(STATUS_ERROR, strerror(errno), format, args);
	va_end(args);
}

void
error_wrap(enum status status, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	remember(status, last_text, format, args);
	va_end(args);
}

enum status
error_status(void)
{
	return last_status;
}

const char *
error_text(void)
{
	return last_text;
}

void
say(const char *format, ...)
{
	AUTO_BUF struct buf raw = { 0 }, line = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&raw, format, args);
	va_end(args);
	buf_printf(&line, "%s: ", tool);
	text_escape(&line, buf_str(&raw));
	buf_putc(&line, '\n');
	write_all(2, buf_str(&line));
}

void
say_as(const char *name)
{
	tool = name;
}

const char *
tool_name(void)
{
	return tool;
}
