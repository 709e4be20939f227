/* A secret file's name and text, from which the private values are picked. */
#include "common/secret/known.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	const char *path = arena_str(arena, take_field(arena, &input));
	struct json *known = known_new(arena);

	known_add_file(known, path, input);
	must_round_trip(arena, known);
}
