/* The client's requests that await an answer, and those that were cancelled first. */
#include <search.h>
#include <stdlib.h>

#include "cmd/b-mcp/wrap.h"
#include "common/crypto/digest.h"

struct pending *
pending_find(const struct wrapper *w, struct id id)
{
	struct pending *p = w->pending;

	while (p && !streq(p->message.id.s, id.s))
		p = p->next;
	return p;
}

void
pending_forget(struct wrapper *w, struct pending *p)
{
	struct pending **link = &w->pending;

	call_withdraw(w, p);
	while (*link != p)
		link = &(*link)->next;
	*link = p->next;
	w->pending_count--;
	w->held -= p->weight;
	arena_free(&p->arena);
	free(p);
}

static int
digest_order(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct digest));
}

struct digest *
cancelled_find(const struct wrapper *w, struct id id)
{
	struct digest key = digest_of(str(id.s));
	struct digest **node = tfind(&key, &w->cancelled, digest_order);

	return node ? *node : NULL;
}

void
cancelled_keep(struct wrapper *w, struct id id)
{
	struct digest *key = must_realloc(NULL, 1, sizeof(*key));

	*key = digest_of(str(id.s));
	if (tsearch(key, &w->cancelled, digest_order)) {
		w->cancelled_count++;
	} else {
		free(key);
		w->broken = "out of memory";
	}
}

void
cancelled_forget(struct wrapper *w, struct id id)
{
	struct digest *key = cancelled_find(w, id);

	if (!key)
		return;
	tdelete(key, &w->cancelled, digest_order);
	w->cancelled_count--;
	free(key);
}
