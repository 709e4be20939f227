#pragma once

#include "common/receipt/receipt.h"

/* seal.c: the `verified` section, worked out from what was signed. */
struct json *verified_section(struct arena *, const struct receipt *);
/* Why the seal is broken, or NULL. */
const char *seal_flaw(struct arena *, const struct json *record);

/* steps.c: runs that started from the trees of others. A zeroed one knows of none. */
struct steps {
	struct buf ends, links;
	bool overflowed;
};

/* What one record can show alone. */
bool step_holds(const struct json *record);
void steps_add(struct steps *, const struct json *record);
/* Say what is wrong with each link. If the chains must be whole, an absent step is wrong too. */
enum status steps_check(struct steps *, bool whole);

/* text.c: a few lines for people. */
void summary_for_people(struct buf *, struct arena *, const struct json *record);
