#pragma once

#include "common/record/stage.h"
#include "common/store/store.h"

struct canon {
	struct stage stage;
	struct store store;
	struct json *context; /* what the host says of every request */
	const char *from_dir; /* the earlier step's request.dir, if it had one */
};

/* Replace the proposal in r->json with a record. */
bool canon_work(void *canon, struct record *);

/* from.c: verify the receipt in this file, and set context.from and context.workspace. */
bool from_read(struct canon *, const char *path);
/* A later step stands for the same folder of the workspace as the first. */
bool from_take_dir(const struct canon *, struct json *request);
