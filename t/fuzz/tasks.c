/* A file of tasks, of SWE-bench instances or of predictions. */
#include "cmd/b-eval/documents.h"
#include "cmd/b-eval/task.h"
#include "t/fuzz/lib/fuzz.h"

/* In place of grader.c, which would read the folder that a task names. */
bool
grader_read(struct reader *r UNUSED, const struct json *given UNUSED, struct json *task UNUSED)
{
	return true;
}

void
fuzz(struct arena *arena, struct str input)
{
	static struct eval eval = { .images = "/nowhere", .has_root = true };
	struct reader reader = { .eval = &eval, .base = "/nowhere" };
	AUTO_DOCUMENTS struct documents in = { .may_be_keyed = input.n & 1 };

	eval.solver = shell_command(arena, "true");
	MUST(documents_open(&in, input_path(input)));
	for (struct json *line, *task; documents_next(&in, arena, &line) && line;)
		if ((task = task_read(&reader, line)))
			must_round_trip(arena, task);
	map_free(&reader.seen);
	map_free(&reader.hidden);
}
