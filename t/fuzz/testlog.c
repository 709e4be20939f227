/* A test tool's output, in each format. */
#include "common/suite/tests.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	struct json *tests = json_parse(arena,
	    str("{\"must_pass\":[\"a.py::test_a\",\"test_a "
	        "(m.C)\",\"test_a\",\"TestA\"],\"may_skip\":[\"b\"]}"));

	for (const struct format *f = formats; f->name; f++) {
		json_set_text(tests, "format", f->name);

		struct test_marks *marks = marks_new(arena, tests);
		marks_read(marks, input);
		marks_flaw(marks, 0);
	}
}
