/* A rule's names and globs, against a tool's arguments. What it would allow, it would deny. */
#include "cmd/b-policy/decide.h"
#include "t/fuzz/lib/fuzz.h"

/* As read_arguments() leaves them. */
static bool
are_globs(const struct json *names)
{
	for (size_t i = 0; i < json_count(names); i++) {
		const struct json *globs = json_item(names, i);

		for (size_t j = 0; j < json_count(globs); j++)
			if (!json_to_text(json_item(globs, j)))
				return false;
		if (!json_is(globs, JSON_ARRAY))
			return false;
	}
	return json_is(names, JSON_OBJECT);
}

void
fuzz(struct arena *arena, struct str input)
{
	struct json *names = json_parse(arena, take_field(arena, &input)),
	            *given = json_parse_any(arena, input), *request = json_new(arena, JSON_OBJECT);
	struct question q = { .request = request };

	if (!are_globs(names) || !json_is(given, JSON_OBJECT))
		return;
	json_set(request, "arguments", given);

	const char *not_allowed =
	    wrong_argument(&(struct rule){ .arguments = names, .verdict = VERDICT_ALLOW }, &q);
	const char *not_denied =
	    wrong_argument(&(struct rule){ .arguments = names, .verdict = VERDICT_DENY }, &q);
	MUST(not_allowed || !not_denied);
}
