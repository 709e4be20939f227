/* An OCI layout, or what docker save wrote. The first field is the index, and the rest are blobs.
 */
#include "cmd/b-unpack/unpack.h"
#include "t/fuzz/lib/fuzz.h"

/* "@N" stands for the digest of blob N, an earlier one, which a fuzzer could not work out. */
static struct str
with_digests(struct arena *arena, struct str text, const struct hex *digests, size_t count)
{
	AUTO_BUF struct buf out = { 0 };

	for (struct str before; str_cut(&text, '@', &before);) {
		size_t n = take_byte(&text) - '0';

		buf_put(&out, before);
		buf_puts(&out, n < count ? digests[n].s : "");
	}
	buf_put(&out, text);
	return exact(arena, buf_str(&out));
}

void
fuzz(struct arena *arena, struct str input)
{
	struct str index = take_field(arena, &input);
	struct hex digests[4];
	size_t count = 0;
	int dir = scratch();
	struct image image;

	for (; input.n && count < LEN(digests); count++) {
		struct str blob = with_digests(arena, take_field(arena, &input), digests, count);

		digests[count] = digest_hex(digest_of(blob));
		scratch_put(dir, arena_printf(arena, "blobs/sha256/%s", digests[count].s), blob);
	}
	scratch_put(dir, "oci-layout", str("{\"imageLayoutVersion\":\"1.0.0\"}"));
	scratch_put(dir, index.n && *index.p == '[' ? "manifest.json" : "index.json",
	    with_digests(arena, index, digests, count));
	is_layout(dir);
	layout_read(arena, dir, NULL, &image);
	layout_read(arena, dir, "latest", &image);
}
