/* A record that a trusted but hostile key has signed, through b-verify and each --require. */
#include "common/receipt/receipt.h"
#include "common/store/needs.h"
#include "t/fuzz/lib/fuzz.h"

#include "t/fuzz/lib/verifier.h"

#define DIGEST "0000000000000000000000000000000000000000000000000000000000000000"

static const char *const requirements[] = { "seal=any", "seal=held", "chain", "git-sealed=commit",
	"approved=2", "vm", "kvm", "vm=" DIGEST, "cap=9", "grader=" DIGEST, "task=t", "domain=d",
	"hosts=example.org", "ledger=o", "policy=" DIGEST, "source=" DIGEST, "command=make test",
	"cwd=src" };

void
fuzz(struct arena *arena, struct str input)
{
	struct str which = take_field(arena, &input);
	struct json *record = json_parse(arena, input);
	AUTO_BUF struct buf line = { 0 };
	struct verifier v;

	if (!json_is(record, JSON_OBJECT))
		return;
	verifier_start(&v);
	wants_add(&v.wants,
	    &(struct cli){ .value = requirements[take_byte(&which) % LEN(requirements)] });
	json_write(&line, receipt_sign(arena, record, test_key()));
	verify_line(&v, arena, (struct line){ .text = buf_str(&line) }, NULL);
	needs_of(arena, record);
	verifier_end(&v);
}
