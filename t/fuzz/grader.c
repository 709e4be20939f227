/* A task's grader. Of the host's paths it can name only two, "file" and "folder". */
#include "cmd/b-eval/task.h"
#include "t/fuzz/lib/fuzz.h"

const char *
task_path(const struct reader *r UNUSED, struct arena *arena, const char *member UNUSED,
    const struct json *value)
{
	const char *name = json_to_name(arena, value);

	return streq(name, "file") || streq(name, "folder")
	    ? arena_printf(arena, "%s/%s", scratch_path(), name)
	    : NULL;
}

static bool
put_within(const struct eval *e, const char *folder, const char *name, struct str content)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *path = path_clean(&arena, arena_printf(&arena, "%s/%s", folder, name));

	MUST(path && path_within(path, "graders/1"));
	return folder_put(e, folder, name, content);
}

#define folder_put put_within
#include "cmd/b-eval/grader.c" /* NOLINT(bugprone-suspicious-include): to see what it writes */

void
fuzz(struct arena *arena, struct str input)
{
	struct eval eval = { .out = scratch(), .out_path = "", .out_real = scratch_path() };
	struct reader reader = { .eval = &eval };
	struct json *given = json_parse_any(arena, input), *task = json_new(arena, JSON_OBJECT);

	scratch_put(eval.out, "file", str("text"));
	scratch_put(eval.out, "folder/file", str("text"));
	json_set_new(task, "public", JSON_OBJECT);
	if (given && grader_read(&reader, given, task))
		MUST(json_at(task, "public.grader"));
	map_free(&reader.seen);
	map_free(&reader.hidden);
}
