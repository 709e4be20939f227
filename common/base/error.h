/*
 * Statuses and errors. A function that can fail returns false (or NULL, or -1) after calling
 * fail(), and the thread's last failure stays readable until the next one.
 */
#pragma once

#include "common/base/base.h"

/* A record's status, and a filter's exit status. Higher is worse. */
enum status {
	STATUS_OK,
	STATUS_FAILED,
	STATUS_INVALID,
	STATUS_REFUSED,
	STATUS_UNSEALED,
	STATUS_ERROR,
	STATUS_FORGED,
};

const char *status_name(enum status);
bool status_parse(const char *name, enum status *);

void error_set(enum status, const char *format, ...) PRINTF(2, 3);
void error_set_errno(const char *format, ...) PRINTF(1, 2);
void error_wrap(enum status, const char *format, ...) PRINTF(2, 3);
enum status error_status(void);
const char *error_text(void);

/* Each is false, and leaves errno alone. */
#define fail(status, ...) (error_set(status, __VA_ARGS__), false)
/* The system failed: STATUS_ERROR, with errno's meaning after the text. */
#define fail_errno(...) (error_set_errno(__VA_ARGS__), false)
/* Put more text before the last failure's, and give it a new status. */
#define fail_wrap(status, ...) (error_wrap(status, __VA_ARGS__), false)

/* One line on standard error, after the tool's name. Control characters are escaped. */
void say(const char *format, ...) PRINTF(1, 2);
void say_as(const char *tool);
const char *tool_name(void);
