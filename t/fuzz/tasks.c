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

static void
read_predictions(struct arena *arena, struct str input)
{
	struct eval eval = { .out = scratch(), .predictions = input_path(input) };
	struct json *task = json_parse(arena, str("{\"public\":{\"id\":\"a\"}}"));
	struct predictions all = { 0 };

	if (predictions_read(&eval, &all))
		MUST(prediction_apply(&all, task));
	close_fd(&all.fd);
	map_free(&all.numbers);
	buf_free(&all.extents);
}

void
fuzz(struct arena *arena, struct str input)
{
	static struct eval eval = { .images = "/nowhere", .has_root = true };
	struct reader reader = { .eval = &eval, .base = "/nowhere" };
	AUTO_DOCUMENTS struct documents in = { .may_be_keyed = input.n & 1 };

	read_predictions(arena, input);
	eval.solver = shell_command(arena, "true");
	MUST(documents_open(&in, input_path(input)));
	for (struct json *line, *task; documents_next(&in, arena, &line) && line;)
		if ((task = task_read(&reader, line)))
			must_round_trip(arena, task);
	map_free(&reader.seen);
	map_free(&reader.hidden);
}
