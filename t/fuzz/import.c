/* The tree in a stranger's bundle, as b-admit writes it: its listing, its times and its files. */
#include <stdlib.h>
#include <unistd.h>

#include "cmd/b-admit/admit.h"
#include "common/bundle/members.h"
#include "t/fuzz/lib/fuzz.h"

static struct extent blobs[8];

__typeof__(bundle_open_blobs) __wrap_bundle_open_blobs;

/* Each field is a blob. */
bool
__wrap_bundle_open_blobs(struct bundle *b, int fd)
{
	*b = (struct bundle){ .open = true, .fd = dup(fd), .inputs = true };
	buf_put(&b->blobs, bytes(blobs, sizeof(blobs)));
	qsort(buf_cstr(&b->blobs), LEN(blobs), sizeof(*blobs), digest_order);
	return true;
}

void
fuzz(struct arena *arena, struct str input)
{
	struct record r = { .arena = arena, .json = json_new(arena, JSON_OBJECT) };
	struct json *replay =
	    json_set_new(json_set_new(r.json, "context", JSON_OBJECT), "replay", JSON_OBJECT);
	struct admit a = { .seen = -1 };
	struct str rest = input;

	for (struct extent *e = blobs; e < blobs + LEN(blobs); e++) {
		struct str field;

		e->offset = (int64_t)(input.n - rest.n);
		field = take_field(arena, &rest);
		e->sha256 = digest_of(field);
		e->size = (int64_t)field.n;
	}
	json_set_text(replay, "receipt", "0");
	json_set_text(replay, "bundle", input_path(input));
	summary_write(json_set_new(replay, "inputs", JSON_OBJECT),
	    &(struct summary){ .root = blobs[0].sha256, .times = blobs[1].sha256 });
	scratch_store_open(&a.store);
	MUST(snapshots_open(&a.snapshots, &a.store));

	const struct json *inputs = admit_replay(&a, &r);
	MUST(!inputs || streq(json_text_at(inputs, "root"), digest_hex(blobs[0].sha256).s));
	close_fd(&a.snapshots.layers);
	close_fd(&a.snapshots.trees);
	scratch_store_close(&a.store);
}
