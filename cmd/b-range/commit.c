/* The stage between the runner and b-seal: commit to the number in a run's private output. */
#include <sodium.h>

#include "cmd/b-range/range.h"
#include "common/base/text.h"

bool
commit_work(void *ranger, struct record *r)
{
	struct ranger *g = ranger;
	const struct json *output = json_at(r->json, "run.private");
	AUTO_OPENING struct opening o = { .blinding = scalar_random() };
	struct str text;

	if (!output)
		return true;
	if (!blob_read_salted(&g->store, json_text_at(output, "sha256"), r->arena, &text))
		return false;

	bool is_number = number_parse(text_trim(text), &o.value);
	sodium_memzero((void *)text.p, text.n);
	if (!is_number)
		return fail(STATUS_FAILED,
		    "the private output %s is not " A_NUMBER
		    "; write an amount in its smallest unit",
		    json_to_name(r->arena, json_get(output, "path")));

	struct point commitment = opening_commitment(&o);
	if (!opening_save(g, &o, commitment))
		return false;
	json_set_hex(json_set_new(r->json, "range", JSON_OBJECT), "commitment",
	    bytes(commitment.b, ELEMENT_SIZE));
	return true;
}
