#pragma once

#include "common/receipt/receipt.h"

/* seal.c: the `verified` section, worked out from what was signed. */
struct json *verified_section(struct arena *, const struct receipt *);
/* Why the seal is broken, or NULL. */
const char *seal_flaw(struct arena *, const struct json *record);

/* text.c: a few lines for people. */
void summary_for_people(struct buf *, struct arena *, const struct json *record);
