/* A suite's bundle, as b-verify reads it: plan, workers, results and score. */
#include "cmd/b-verify/suite.h"
#include "t/fuzz/lib/fuzz.h"

#include "t/fuzz/lib/verifier.h"

void
fuzz(struct arena *arena, struct str input)
{
	struct tar_reader tar = { input_fd(tar_mended(arena, input)), .end = (int64_t)input.n };
	static struct open_suite suite;
	struct record r = { .arena = arena };
	AUTO_BUF struct buf text = { 0 };
	struct verifier v;
	struct lines in;

	verifier_start(&v);
	if (suite_file_ahead(tar) && suite_enter(&suite, &v, tar, &in)) {
		suite_judge(&suite, &r);
		summary_for_people(&text, arena, r.json);
		must_be_harmless(buf_str(&text));
	}
	suite_leave(&suite);
	verifier_end(&v);
}
