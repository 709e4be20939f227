/*
 * A stranger's bundle or record, as it is replayed and compared. After a record come the replay's
 * own, and the bytes of every blob.
 */
#include <stdlib.h>

#include "cmd/b-canon/canon.h"
#include "cmd/b-run/replay.h"
#include "t/fuzz/lib/fuzz.h"

#define EMPTY "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

static struct str blob;

__typeof__(original_blob) __real_original_blob, __wrap_original_blob;
__typeof__(blob_read) __wrap_blob_read;
__typeof__(manifest_load) __wrap_manifest_load;

bool
__wrap_original_blob(const struct original *o, const char *hex, int64_t limit, struct buf *out)
{
	struct digest d;

	if (__real_original_blob(o, hex, limit, out))
		return true;
	if (!digest_parse(hex, &d) || !d.b[0] || (int64_t)blob.n > limit)
		return false;
	out->n = 0;
	buf_put(out, blob);
	return true;
}

bool
__wrap_blob_read(const struct store *store UNUSED, struct digest d, struct buf *out)
{
	out->n = 0;
	buf_put(out, bytes(blob.p, d.b[0] & 1 ? blob.n : blob.n / 2));
	return true;
}

bool
__wrap_manifest_load(
    const struct store *store UNUSED, const struct summary *sum UNUSED, struct manifest *m)
{
	return manifest_parse(str("f " EMPTY " 0 a.c\nd " EMPTY " 0 d\n"), m);
}

static void
propose(struct arena *arena, struct canon *c)
{
	struct record r = { .arena = arena, .line.text = c->stage.filter.only_line };

	if (!proposal_parse(&r) || !canon_work(c, &r))
		record_replace(&r);
	must_round_trip(arena, r.json);
}

static void
compare(struct arena *arena, const struct canon *c, struct json *now)
{
	struct replay r = { c->original, json_new(arena, JSON_ARRAY), NULL };

	json_set(now, "context", c->context);
	if (replay_ran(now))
		MUST(replay_judge(&r, arena, now, false) <= 1);
}

void
fuzz(struct arena *arena, struct str input)
{
	struct str file = tar_mended(arena, input);
	struct json *then = json_parse(arena, take_field(arena, &input)),
	            *now = json_parse(arena, take_field(arena, &input));
	struct canon c = { .places.workspace = "/nowhere",
		.stage.secret = test_key()->secret,
		.context = json_parse(arena, str("{\"task\":null,\"workspace\":\"/nowhere\"}")) };
	AUTO_BUF struct buf line = { 0 };

	if (json_is(then, JSON_OBJECT)) {
		json_write(&line, receipt_sign(arena, then, test_key()));
		file = buf_str(&line);
	}
	blob = input;
	scratch_store_open(&c.store);
	c.original = (struct original){ input_path(file), .trust = *test_trust() };
	if (replay_read(&c, false)) {
		propose(arena, &c);
		compare(arena, &c,
		    json_is(now, JSON_OBJECT) ? now : json_copy(arena, c.original.record));
	}
	if (*c.original.store.state.path)
		scratch_store_close(&c.original.store);
	original_close(&c.original);
	scratch_store_close(&c.store);
}
