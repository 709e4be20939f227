/* JSON: what is read is written in a form that reads back the same. */
#include "common/json/words.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	const struct json *strict = json_parse(arena, input), *any = json_parse_any(arena, input);
	char *mended = (char *)exact(arena, input).p;

	MUST(any || !strict);
	if (any) {
		must_round_trip(arena, any);
		json_to_bytes(arena, any);
		json_to_name(arena, json_item(any, 0));
		shell_words(arena, any);
	}
	json_mend(mended, input.n);
	MUST(!any || str_eq(input, bytes(mended, input.n)));
	if (!any)
		json_parse_any(arena, bytes(mended, input.n));
	MUST(str_eq(json_to_bytes(arena, json_bytes(arena, input)), input));
}
