#pragma once

#include "common/record/record.h"

enum {
	TEXT_SHOWN = 4096,
	NAME_SHOWN = 200
};

struct fact {
	const char *label, *text;
	bool evidence; /* about the receipt, not the run */
};

/* One line of input. Its texts have been through clip(). */
struct result {
	struct arena *arena;
	int64_t number; /* from 1 */
	enum status status;
	const struct json *record; /* NULL unless it was verified */
	const char *name;
	const char *task, *reason; /* or NULL */
	struct fact facts[64];
	size_t fact_count;
};

struct totals {
	int64_t all, by_status[STATUS_FORGED + 1], unverified;
	enum status worst;
};

/* Both append what can be written already. */
struct format {
	void (*add)(struct buf *, const struct result *);
	void (*end)(struct buf *, const struct totals *); /* and forget what was added */
};

extern const struct format tap_format, junit_format, html_format;

/* output.c: where the report goes. A write that fails ends the process. */
bool output_open(const char *path, char **inputs);
void output_flush(struct buf *);
/* The same, if enough has gathered. */
void output_drain(struct buf *);

/* result.c. False, after a fail(), for a line that b-verify did not print. */
bool result_read(struct result *, struct line);
/* Make it a result that holds only the last failure. */
void result_fail(struct result *);

/* facts.c */
void facts_add(struct result *, const struct json *line);

/* text.c: text that is safe to show in any of the formats, and no longer than about `limit`. */
const char *clip(struct arena *, struct str, size_t limit);
/* The value at a path, whatever its type; or `absent` if it is that or null. */
const char *shown_or(struct arena *, const struct json *, const char *path, const char *absent);
const char *shown_value(struct arena *, const struct json *);
const char *shown_size(struct arena *, int64_t bytes);
/* For XML and HTML. It knows only %s, which it escapes, %% and PRId64. */
void markup(struct buf *, const char *format, ...) PRINTF(2, 3);

static inline const char *
shown(struct arena *arena, const struct json *object, const char *path)
{
	return shown_or(arena, object, path, "?");
}

static inline int64_t
number_at(const struct json *object, const char *path, int64_t otherwise)
{
	return json_to_int(json_at(object, path), otherwise);
}
