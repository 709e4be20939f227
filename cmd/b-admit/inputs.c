/* What a record says of a snapshot, wherever it came from. */
#include "cmd/b-admit/admit.h"

enum {
	OMITTED_LISTED = 16
};

bool
inputs_describe(const struct admit *a, const struct summary *sum, const struct manifest *tree,
    struct json *inputs)
{
	AUTO_READER struct snapshot_reader reader = { { -1, -1 } };
	struct snapshot snapshot;

	if (!snapshot_find(&a->snapshots, sum, &snapshot) ||
	    !snapshot_open(&a->snapshots, &snapshot, &reader))
		return false;
	summary_write(inputs, sum);
	json_set_digest(inputs, "source", manifest_digest(tree, outside_git));
	json_set_new(inputs, "labels", JSON_ARRAY);
	git_describe(&reader, tree, inputs);
	return true;
}

void
inputs_note_omitted(const struct manifest *tree, struct json *inputs)
{
	struct json *paths = json_new(inputs->arena, JSON_ARRAY);
	int64_t count = 0;

	for (size_t i = 0; i < tree->n; i++)
		if (tree->entries[i].type == ENTRY_OMITTED && count++ < OMITTED_LISTED)
			json_push_text(paths, tree->entries[i].path);
	if (count) {
		struct json *omitted = json_set_new(inputs, "omitted", JSON_OBJECT);

		json_set_int(omitted, "count", count);
		json_set(omitted, "paths", paths);
	}
}
