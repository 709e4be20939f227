/* What a root's state says of freezes and labels, and the events that change that. */
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/domain/journal.h"
#include "common/ledger/ledger.h"

bool
journal_thawed(const struct journal *j)
{
	const struct json *frozen = json_get(j->state, "frozen");
	const char *by = json_text_at(frozen, "by"), *why = json_text_at(frozen, "reason");

	if (j->fd >= 0 && !j->state)
		return fail(STATUS_ERROR, "the history of domain %s could not be read", j->root);
	return !frozen ||
	    fail(STATUS_REFUSED, "domain %s was frozen by the %s%s%.400s; see b-domain show %s",
	        j->root, by ? by : "operator", why ? ": " : "", why ? why : "", j->root);
}

int64_t
journal_epoch(const struct journal *j)
{
	return json_to_int(json_get(j->state, "epoch"), -1);
}

static termset
taint_of(const struct journal *j)
{
	return terms_read(&label_terms, json_get(j->state, "labels"));
}

termset
journal_labels(const struct journal *j, const struct domain *d)
{
	return d->labels | taint_of(j);
}

bool
journal_taint(struct journal *j, const char *domain, termset labels, const char *source)
{
	AUTO_ARENA struct arena arena = { 0 };
	termset old = taint_of(j);

	if (!(labels & ~old))
		return true;

	struct json *event = event_new(&arena, "label", domain);
	json_set(event, "labels", terms_write(&arena, &label_terms, labels & ~old));
	json_set_text(event, "source", source);
	json_set(j->state, "labels", terms_write(&arena, &label_terms, old | labels));
	return journal_add(j, event, EVENT_DURABLE);
}

/* So that no reason is too long to freeze for. */
static const char *
clipped(struct arena *arena, const char *why)
{
	return arena_str(arena, utf8_clip(str(why), REASON_MAX));
}

static struct json *
act_new(struct arena *arena, const struct journal *j, const char *kind, const char *domain,
    const char *by, const char *why)
{
	struct json *event = event_new(arena, kind, domain);

	json_set_text(event, "root", j->root);
	json_set_text(event, "by", by);
	json_set_text(event, "reason", why ? clipped(arena, why) : NULL);
	return event;
}

/* The freeze comes first, so that trouble with the ledger can't keep agents running. */
bool
journal_freeze(struct journal *j, const struct domains *all, const char *domain, const char *by,
    const char *why)
{
	AUTO_ARENA struct arena arena = { 0 };

	if (json_get(j->state, "frozen"))
		return true;

	struct json *act = act_new(&arena, j, "freeze", domain, by, why);
	json_set(j->state, "frozen", act);
	json_set_int(j->state, "epoch", journal_epoch(j) + 1);
	return journal_add(j, json_copy(&arena, act), EVENT_DURABLE) &&
	    (state_notice(all->state, "freeze", act) ||
	        fail_wrap(error_status(), "%s is frozen, but that is not in the ledger", j->root));
}

/* Here the ledger comes first, so that nothing runs on an act that is not logged. */
bool
journal_thaw(struct journal *j, const struct domains *all, const char *domain, const char *why)
{
	AUTO_ARENA struct arena arena = { 0 };

	if (!json_get(j->state, "frozen") && !json_get(j->state, "guard"))
		return true;

	struct json *act = act_new(&arena, j, "thaw", domain, "operator", why);
	if (!state_notice(all->state, "thaw", act))
		return false;
	json_remove(j->state, "frozen");
	json_remove(j->state, "guard");
	return journal_add(j, act, EVENT_DURABLE);
}
