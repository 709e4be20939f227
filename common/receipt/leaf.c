/* A leaf holds only digests and a few plain words, so that all of a ledger's can be shown. */
#include "common/base/clock.h"
#include "common/receipt/receipt.h"

/* Attempts are counted by task, or failing that by request and source. */
static struct digest
task_digest(struct arena *arena, const struct json *record)
{
	struct json *key = json_new(arena, JSON_OBJECT), *task = json_at(record, "context.task");

	if (task && task->type != JSON_NULL) {
		json_set(key, "task", task);
	} else {
		json_set(key, "request", json_get(record, "request"));
		json_set(key, "source", json_at(record, "inputs.source"));
	}
	return digest_of_json(key);
}

static struct json *
leaf_new(struct arena *arena, const char *kind, const char *time, const struct json *record)
{
	struct json *leaf = json_new(arena, JSON_OBJECT);

	json_set_text(leaf, "kind", kind);
	json_set_text(leaf, "nonce", json_text_at(record, "context.nonce"));
	json_set_text(leaf, "status", json_text_at(record, "status"));
	json_set_digest(leaf, "task", task_digest(arena, record));
	json_set_text(leaf, "time", time);
	return leaf;
}

struct json *
leaf_for_attempt(struct arena *arena, const struct json *record)
{
	return leaf_new(arena, "attempt", timestamp_now().s, record);
}

struct json *
leaf_for_receipt(struct arena *arena, const struct receipt *receipt)
{
	const struct json *events = json_get(receipt->record, "events");
	const char *sealed = json_text_at(json_item(events, json_count(events) - 1), "time");
	struct json *leaf = leaf_new(arena, "receipt", sealed, receipt->record);

	json_set_digest(leaf, "receipt", receipt->digest);
	return leaf;
}

struct digest
leaf_hash(const struct json *leaf)
{
	AUTO_BUF struct buf text = { 0 };

	json_write(&text, leaf);
	return merkle_leaf(buf_str(&text));
}
