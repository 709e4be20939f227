/*
 * What is remembered of a workspace, so that admitting it again costs little. None of it can
 * make a run differ from its manifest: a file is either copied and hashed in one pass, or taken
 * from a layer together with the digest that it had going in.
 */
#pragma once

#include "cmd/b-admit/admit.h"

struct memory {
	struct hex name; /* of its files in store/seen */

	/* The last admission, and a digest of all that stat(2) then said of the tree. */
	struct json *inputs;
	struct digest fingerprint;

	/* The last full copy, and what the layers of differences from it have cost so far. */
	bool has_base;
	struct summary base;
	struct token base_layer;
	int64_t spent;
};

/* Whatever is missing or damaged is just not remembered. */
void memory_load(const struct admit *, struct arena *, const char *workspace, struct memory *);
void memory_save(const struct admit *, struct arena *, const struct memory *);
struct digest fingerprint_of(const struct manifest *walked);

/* The base's manifest, with each entry's identity as it was when it was copied. */
bool base_load(const struct admit *, const struct memory *, struct manifest *);
void base_save(const struct admit *, const struct memory *, const struct manifest *);
