/* A policy of either format, translated each way. The result is YAML. */
#include "cmd/b-openshell/emit.h"
#include "cmd/b-openshell/job.h"
#include "cmd/b-openshell/read.h"
#include "t/fuzz/lib/fuzz.h"

static void
translate(
    struct arena *arena, struct str input, struct json *(*verb)(struct job *), termset accepted)
{
	struct job j = { .arena = arena,
		.doc.file = "input",
		.accepted = accepted,
		.items = json_new(arena, JSON_OBJECT) };
	struct document result = { .file = "result" };
	AUTO_BUF struct buf yaml = { 0 };
	const struct json *policy = read_document(&j, input) ? verb(&j) : NULL;

	if (policy && spend(&j, 0)) {
		emit_yaml(&yaml, policy);
		MUST(document_load(&result, buf_str(&yaml)));
		document_free(&result);
		must_round_trip(arena, report_json(&j));
	}
	document_free(&j.doc);
}

void
fuzz(struct arena *arena, struct str input)
{
	termset accepted = input.n & 1 ? TERM(WIDER_REQUESTS + 1) - 1 : 0;

	translate(arena, input, import_policy, accepted);
	translate(arena, input, export_policy, accepted);
}
