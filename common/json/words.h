/* Values in words for people. The caller escapes them. */
#pragma once

#include "common/json/json.h"

/* Quoted as for a shell. */
const char *shell_words(struct arena *, const struct json *list);
/* With commas. A later version may have words that this one lacks, so none is looked up. */
const char *comma_words(struct arena *, const struct json *list, const char *if_empty);
/* The name at this path, or "?". */
const char *word_at(struct arena *, const struct json *object, const char *path);

/* Append a line of a summary: a label in a column so wide, then a text, which this does escape. */
void put_row(struct buf *, int width, const char *label, const char *format, ...) PRINTF(4, 5);
