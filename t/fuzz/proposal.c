/* What an agent says to b-canon, and what the guard makes of the request. */
#include "cmd/b-canon/canon.h"
#include "common/domain/guard-deed.h"
#include "common/record/ending.h"
#include "t/fuzz/lib/fuzz.h"

__typeof__(blob_put_salted) __wrap_blob_put_salted;

bool
__wrap_blob_put_salted(const struct store *store UNUSED, const unsigned char *secret UNUSED,
    const char *purpose UNUSED, struct str value, struct digest *d)
{
	*d = digest_of(value);
	return true;
}

static void
ignore(void *context UNUSED, mark m UNUSED)
{
}

void
fuzz(struct arena *arena, struct str input)
{
	struct canon c = {
		.places = { "/nowhere/work", "/nowhere/home", "/nowhere/w", "/nowhere/h" },
		.context = json_parse(arena, str("{\"labels\":[],\"workspace\":\"/nowhere/work\"}"))
	};
	struct record r = { .arena = arena, .line.text = input };

	if (!proposal_parse(&r) || !canon_work(&c, &r)) {
		record_replace(&r);
		must_round_trip(arena, r.json);
		return;
	}
	must_round_trip(arena, r.json);
	MUST(json_text_at(r.json, "request.capability"));
	MUST(request_title(arena, json_get(r.json, "request")));
	deed_of(arena, r.json);
	deed_search(&(struct search){ .arena = arena, .record = r.json, .visit = ignore });
}
