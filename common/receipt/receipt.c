#include "common/receipt/receipt.h"

#include "common/base/text.h"
#include "common/receipt/dsse.h"
#include "common/record/chain.h"
#include "common/tlog/note.h"

#define PAYLOAD_TYPE "application/vnd.in-toto+json"
#define STATEMENT_TYPE "https://in-toto.io/Statement/v1"
#define PREDICATE_TYPE "urn:bulkhead:run:v1"

/* Subjects of an `ok` record, besides the request and each declared file. */
static const struct {
	const char *name, *digest;
} results[] = {
	{ "bulkhead:inputs", "inputs.root" },
	{ "bulkhead:stdin", "run.stdin.sha256" },
	{ "bulkhead:stdout", "run.stdout.sha256" },
	{ "bulkhead:stderr", "run.stderr.sha256" },
	{ "bulkhead:outputs", "run.outputs.declared.root" },
};

static void
add_subject(struct json *subjects, struct str name, const char *sha256)
{
	AUTO_BUF struct buf shown = { 0 };

	if (!sha256)
		return;

	struct json *subject = json_push(subjects, json_new(subjects->arena, JSON_OBJECT));
	text_escape(&shown, name); /* in-toto wants a string; the record has the exact bytes */
	json_set_text(subject, "name", buf_cstr(&shown));
	json_set_text(json_set_new(subject, "digest", JSON_OBJECT), "sha256", sha256);
}

static struct json *
subjects_of(struct arena *arena, const struct json *record)
{
	struct json *subjects = json_new(arena, JSON_ARRAY);
	const struct json *request = json_get(record, "request");
	const struct json *files = json_at(record, "run.outputs.declared.list");

	add_subject(subjects, str("bulkhead:request"),
	    request ? digest_hex(digest_of_json(request)).s : json_text_at(record, "line.sha256"));
	if (!streq(json_text_at(record, "status"), "ok"))
		return subjects;
	for (size_t i = 0; i < LEN(results); i++)
		add_subject(
		    subjects, str(results[i].name), json_text_at(record, results[i].digest));
	for (size_t i = 0; i < json_count(files); i++)
		add_subject(subjects, json_to_bytes(arena, json_get(json_item(files, i), "path")),
		    json_text_at(json_item(files, i), "sha256"));
	return subjects;
}

struct json *
receipt_sign(struct arena *arena, struct json *record, const struct signing_key *key)
{
	AUTO_BUF struct buf payload = { 0 };
	struct json *statement = json_new(arena, JSON_OBJECT);

	json_set_text(statement, "_type", STATEMENT_TYPE);
	json_set(statement, "predicate", record);
	json_set_text(statement, "predicateType", PREDICATE_TYPE);
	json_set(statement, "subject", subjects_of(arena, record));
	json_write(&payload, statement);
	return dsse_sign(arena, str(PAYLOAD_TYPE), buf_str(&payload), key);
}

/* Receipts that were logged together share a checkpoint, so the last good one is remembered. */
static bool
checkpoint_is_trusted(struct str note, struct str origin, const struct trust *trust)
{
	static _Thread_local struct digest last;
	static _Thread_local const struct trust *last_trust;
	struct digest d = digest_of(note);

	if ((trust != last_trust || !digest_eq(d, last)) && !note_verify(note, origin, trust))
		return false;
	last = d;
	last_trust = trust;
	return true;
}

static bool
check_proof(
    struct arena *arena, const struct json *text, const struct trust *trust, struct receipt *r)
{
	struct tlog_proof proof;

	if (!json_is(text, JSON_STRING) || !proof_parse(text->string, &proof) ||
	    !checkpoint_parse(proof.note, &r->checkpoint))
		return fail(STATUS_FORGED, "the ledger proof is damaged");
	if (!checkpoint_is_trusted(proof.note, r->checkpoint.origin, trust))
		return fail(STATUS_FORGED, "no trusted key signed the ledger's checkpoint");
	if (!merkle_includes(r->checkpoint.root, (uint64_t)r->checkpoint.size,
	        (uint64_t)proof.index, leaf_hash(leaf_for_receipt(arena, r)), &proof.path))
		return fail(STATUS_FORGED, "the ledger proof does not hold for this receipt");
	r->index = proof.index;
	r->logged = true;
	return true;
}

bool
receipt_verify(struct arena *arena, struct json *json, const struct trust *trust, struct receipt *r)
{
	struct envelope envelope;

	*r = (struct receipt){ .envelope = json };
	if (!dsse_parse(arena, json, &envelope) || !(r->key = dsse_verify(&envelope, trust)))
		return false;

	const struct json *statement = json_parse(arena, envelope.payload);
	r->record = json_get(statement, "predicate");
	r->digest = digest_of(envelope.payload);
	if (!str_eq(envelope.type, str(PAYLOAD_TYPE)) ||
	    !streq(json_text_at(statement, "_type"), STATEMENT_TYPE) ||
	    !streq(json_text_at(statement, "predicateType"), PREDICATE_TYPE) ||
	    !status_parse(json_text_at(r->record, "status"), &r->status))
		return fail(STATUS_INVALID,
		    "it is signed, but it is not a receipt of type " PREDICATE_TYPE);

	const struct json *proof = json_get(json, "tlogProof");
	return chain_holds(r->record) && (!proof || check_proof(arena, proof, trust, r));
}

bool
receipt_troubled(const struct receipt *receipt)
{
	enum status status;

	return status_parse(json_text_at(receipt->envelope, "status"), &status) &&
	    status != STATUS_OK;
}

bool
receipt_take(struct record *r, const struct trust *trust, struct receipt *receipt)
{
	enum status later;

	if (!record_parse(r) || !receipt_verify(r->arena, r->json, trust, receipt)) {
		record_replace(r);
		return false;
	}
	r->status = receipt->status;
	if (status_parse(json_text_at(r->json, "status"), &later) && later > r->status)
		r->status = later;
	return true;
}
