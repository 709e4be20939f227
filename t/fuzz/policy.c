/* A policy in YAML, its grants, and what it says of one request of each kind. */
#include "cmd/b-policy/decide.h"
#include "cmd/b-policy/settings.h"
#include "t/fuzz/lib/fuzz.h"

static const char *const requests[] = {
	"{\"op\":\"exec\",\"capability\":\"process.exec\",\"argv\":[\"make\",\"test\"]}",
	"{\"op\":\"read\",\"capability\":\"project.read\",\"resource\":\"src/a.c\"}",
	"{\"op\":\"tool\",\"capability\":\"tool.call\",\"resource\":\"files/read\"}",
	("{\"op\":\"fetch\",\"capability\":\"net.fetch\",\"resource\":\"https://example.org/a\","
	 "\"host\":\"example.org\",\"port\":443,\"path\":\"/a\",\"method\":\"GET\"}"),
};

void
fuzz(struct arena *arena, struct str input)
{
	AUTO_BUF struct buf text = { 0 };
	struct policy policy;
	struct question q;

	settings_are_for_another_host();
	if (!policy_load(arena, input_path(input), &policy) || !grants_build(&policy, NULL, false))
		return;
	policy_describe(&text, &policy);
	for (size_t i = 0; i < LEN(requests); i++) {
		struct json *record = json_new(arena, JSON_OBJECT);

		json_set(record, "request", json_parse(arena, str(requests[i])));
		json_set_text(
		    json_set_new(record, "context", JSON_OBJECT), "workspace", "/nowhere");
		MUST(question_read(arena, &policy, record, &q));

		struct ruling ruling = decide(arena, &policy, &q);
		if (ruling.verdict != VERDICT_DENY && ruling.grant)
			must_round_trip(arena, ruling.grant);
	}
}
