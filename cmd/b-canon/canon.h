#pragma once

#include "common/record/stage.h"
#include "common/store/store.h"

struct canon {
	struct stage stage;
	struct store store;
	struct json *context; /* what the host says of every request */
};

/* Replace the proposal in r->json with a record. */
bool canon_work(void *canon, struct record *);
