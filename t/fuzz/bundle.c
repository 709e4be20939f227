/* A bundle, as b-verify reads it: members, index, leaves, receipts and manifests. */
#include "t/fuzz/lib/fuzz.h"

#include "t/fuzz/lib/verifier.h"

void
fuzz(struct arena *arena, struct str input)
{
	struct lines in = { .fd = input_fd(tar_mended(arena, input)) };
	struct open_bundle open = { 0 };
	struct verifier v;

	verifier_start(&v);
	if (bundle_ahead(&in) && bundle_enter(&open, &v, &in))
		while (!in.ended && lines_fill(&in))
			for (struct line line; lines_next(&in, &line);)
				verify_line(&v, arena, line, &open);
	bundle_leave(&open);
	buf_free(&in.data);
	verifier_end(&v);
}
