/* Pairing the leaves of attempts with those of their receipts. See bulkhead-ledger(5). */
#include <stdlib.h>

#include "common/ledger/history.h"
#include "common/receipt/receipt.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* By task, and then by nonce. */
static int
run_order(const struct leaf *a, const struct leaf *b)
{
	int order = memcmp(a->task.b, b->task.b, sizeof(a->task.b));

	return order ? order : memcmp(a->nonce, b->nonce, sizeof(a->nonce));
}

/* What index_order() looks at, since systems disagree on the arguments of qsort_r(). */
static _Thread_local const struct leaf *indexed;

static int
index_order(const void *a, const void *b)
{
	int64_t i = *(const int64_t *)a, j = *(const int64_t *)b;
	int order = run_order(indexed + i, indexed + j);

	return order ? order : ORDER(i, j);
}

static int
attempt_order(const void *a, const void *b)
{
	return ORDER(attempt_index(a), attempt_index(b));
}

static struct digest
hash_at(const struct history *h, int64_t index)
{
	struct digest hash = { 0 };

	h->tree.get(h->tree.self, 0, (uint64_t)index, &hash);
	return hash;
}

bool
history_has_leaf(const struct history *h, int64_t index, const struct json *leaf)
{
	return digest_eq(hash_at(h, index), leaf_hash(leaf));
}

bool
history_same(const struct history *h, int64_t a, int64_t b)
{
	return digest_eq(hash_at(h, a), hash_at(h, b));
}

/*
 * Leaves with one task and nonce, in the ledger's order. A receipt ends the attempt just before
 * it. With none there, it counts as one itself if its command may have run, unless it only repeats
 * the receipt before.
 */
static void
pair(struct history *h, const int64_t *run, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct leaf *leaf = &h->leaves[run[i]];
		struct attempt a = { run[i], -1 };

		if (leaf->kind == LEAF_RECEIPT) {
			if (leaf->status > STATUS_FAILED ||
			    (i > 0 && history_same(h, run[i], run[i - 1])))
				continue;
			a = (struct attempt){ -1, run[i] };
		} else if (i + 1 < count && h->leaves[run[i + 1]].kind == LEAF_RECEIPT) {
			a.ended = run[++i];
		}
		buf_put(&h->attempt_bytes, bytes(&a, sizeof(a)));
	}
}

static void
add_task(struct history *h, struct attempt *attempts, size_t count)
{
	struct task t = { h->leaves[attempt_index(attempts)].task, attempts, count, NEVER };

	qsort(attempts, count, sizeof(*attempts), attempt_order);
	for (size_t i = 0; i < count; i++)
		if (attempts[i].began < 0)
			t.unannounced = min64(t.unannounced, h->leaves[attempts[i].ended].time);
	buf_put(&h->task_bytes, bytes(&t, sizeof(t)));
}

void
history_group(struct history *h)
{
	for (int64_t i = 0; i < h->size; i++)
		if (h->leaves[i].kind != LEAF_NOTICE)
			buf_put(&h->order, bytes(&i, sizeof(i)));

	int64_t *order = (void *)buf_cstr(&h->order);
	size_t count = h->order.n / sizeof(*order);

	indexed = h->leaves;
	qsort(order, count, sizeof(*order), index_order);
	for (size_t i = 0, j = 0; i < count; i = j) {
		while (j < count && run_order(&h->leaves[order[i]], &h->leaves[order[j]]) == 0)
			j++;
		pair(h, order + i, j - i);
	}

	struct attempt *all = (void *)buf_cstr(&h->attempt_bytes);
	count = h->attempt_bytes.n / sizeof(*all);
	for (size_t i = 0, j = 0; i < count; i = j) {
		struct digest task = h->leaves[attempt_index(&all[i])].task;

		while (j < count && digest_eq(h->leaves[attempt_index(&all[j])].task, task))
			j++;
		add_task(h, all + i, j - i);
	}
	h->tasks = (void *)buf_cstr(&h->task_bytes);
	h->task_count = h->task_bytes.n / sizeof(*h->tasks);
}

int64_t
history_find(const struct history *h, const struct json *json)
{
	const int64_t *order = (const void *)h->order.p;
	size_t count = h->order.n / sizeof(*order), low = 0;
	struct digest hash = leaf_hash(json);
	struct leaf leaf;

	if (!leaf_read(json, &leaf))
		return -1;
	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (run_order(&h->leaves[order[middle]], &leaf) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < count && run_order(&h->leaves[order[low]], &leaf) == 0; low++)
		if (digest_eq(hash_at(h, order[low]), hash))
			return order[low];
	return -1;
}

static int
task_order(const void *digest, const void *task)
{
	return memcmp(digest, &((const struct task *)task)->digest, sizeof(struct digest));
}

const struct task *
history_task(const struct history *h, struct digest digest)
{
	return bsearch(&digest, h->tasks, h->task_count, sizeof(*h->tasks), task_order);
}

const struct attempt *
task_attempt(const struct task *t, int64_t index)
{
	return bsearch(
	    &(struct attempt){ index, -1 }, t->attempts, t->n, sizeof(*t->attempts), attempt_order);
}

const char *
attempt_outcome(const struct history *h, const struct attempt *a)
{
	if (a->ended < 0)
		return "unended";

	enum status status = h->leaves[a->ended].status;
	return status == STATUS_OK ? "passed" : status == STATUS_FAILED ? "failed" : "stopped";
}

static void
set_leaf(struct json *json, const char *index_key, const char *time_key, const struct history *h,
    int64_t index)
{
	json_set(json, index_key,
	    index < 0 ? json_new(json->arena, JSON_NULL) : json_int(json->arena, index));
	json_set_text(json, time_key, index < 0 ? NULL : timestamp(h->leaves[index].time).s);
}

struct json *
attempt_to_json(struct arena *arena, const struct history *h, const struct attempt *a)
{
	struct json *json = json_new(arena, JSON_OBJECT);

	set_leaf(json, "index", "began", h, a->began);
	set_leaf(json, "receipt_index", "ended", h, a->ended);
	json_set_text(
	    json, "status", a->ended < 0 ? NULL : status_name(h->leaves[a->ended].status));
	json_set_text(json, "outcome", attempt_outcome(h, a));
	return json;
}
