/* Keeping a stream: all of it is hashed, and its start is stored. */
#pragma once

#include "common/store/store.h"

struct capture {
	const char *name; /* in the run section, and of its file in `dir` */
	int dir;
	int64_t cap;
	bool salted;      /* it is private: if it is not empty, a random salt goes before it */
	const char *salt; /* or this one, unless it is NULL */

	struct hasher all, stored;
	int64_t bytes;
	int file;
	int trouble; /* errno, if it could not be stored */
};

void capture_start(struct capture *, const char *name, int dir, int64_t cap);
void capture_add(struct capture *, struct str);
/* Describe it in `run`, and move what was kept to the store. */
bool capture_finish(struct capture *, const struct store *, struct unsynced *, struct json *run);
