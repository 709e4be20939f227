#include "common/runner/tripwire.h"

#include <unistd.h>

#include "common/domain/conduct.h"
#include "common/store/manifest.h"

bool
tripwire_set(
    struct tripwire *t, const struct store *store, const struct record *r, struct json *order)
{
	if (!canaries_load(&t->canaries, store, r->arena, json_at(r->json, "decision.grant")))
		return fail_wrap(error_status(), "can't plant the policy's canaries");
	if (!t->canaries.plan || !json_at(r->json, "request.argv"))
		return true;

	const struct json *planted = json_get(t->canaries.plan, "env");
	struct json *env = json_get(order, "env");

	/* A variable that the run has been given in earnest stays as it is. */
	for (size_t i = 0; i < planted->n; i++)
		if (!json_get(env, planted->members[i].key.p))
			json_set(env, planted->members[i].key.p, json_item(planted, i));
	json_set(order, "lures", json_get(t->canaries.plan, "lures"));
	return true;
}

static void
note(struct tripwire *t, uint32_t found, const char *where)
{
	if (found && !t->canary) {
		t->canary = canary_name(&t->canaries, found);
		t->where = where;
	}
}

bool
tripwire_passes(struct tripwire *t, int stream, struct str data)
{
	note(t, leaks_scan(&t->canaries.leaks, &t->cursors[stream], data),
	    stream == STDOUT_FILENO ? "standard output" : "standard error");
	return !t->canary;
}

static bool
search_file(
    struct tripwire *t, const struct store *store, struct arena *arena, const struct entry *e)
{
	AUTO_CLOSE int fd = blob_open(store, e->sha256);
	struct leak_cursor cursor = { 0 };
	char block[64 * KiB];
	uint32_t found = 0;
	ssize_t n = -1;

	while (fd >= 0 && !found && (n = read(fd, block, sizeof(block))) > 0)
		found = leaks_scan(&t->canaries.leaks, &cursor, bytes(block, (size_t)n));
	if (found)
		note(t, found, arena_printf(arena, "the file %.200s", e->path));
	return n >= 0 || fail_errno("%s", e->path);
}

static bool
search_tree(
    struct tripwire *t, const struct store *store, struct arena *arena, const struct json *section)
{
	AUTO_MANIFEST struct manifest m = { 0 };
	struct summary sum;

	if (t->canary || !json_get(section, "root") || !summary_read(section, &sum) ||
	    digest_eq(sum.root, digest_of(str(""))))
		return true;
	if (!manifest_load(store, &sum, &m))
		return false;
	for (const struct entry *e = m.entries; !t->canary && e != m.entries + m.n; e++) {
		note(t, leaks_find(&t->canaries.leaks, str(e->path)), "a file's name");
		if (!t->canary && entry_has_content(e) && e->size &&
		    !search_file(t, store, arena, e))
			return false;
	}
	return true;
}

static bool
raise_alarm(const struct tripwire *t, const struct store *store, struct record *r)
{
	struct json *section = json_set_new(json_get(r->json, "run"), "tripped", JSON_OBJECT);
	struct act act = { .domain = json_text_at(r->json, "context.domain"),
		.record = r->json,
		.verdict = VERDICT_DENY,
		.offence = OFFENCE_CANARY,
		.reason =
		    arena_printf(r->arena, "the canary %s turned up in %s", t->canary, t->where) };
	struct domains all;

	json_set_text(section, "canary", t->canary);
	json_set_text(section, "where", t->where);

	bool told = domains_open(&all, &store->state) && conduct_report(&all, r->arena, &act);
	close_fd(&all.dir);
	close_fd(&all.ledger);
	return told ? fail(STATUS_REFUSED, "%s, so the run is quarantined%s", act.reason,
	                  act.domain ? " and its domain frozen" : "")
	            : fail_wrap(STATUS_ERROR, "%s, and the alarm failed", act.reason);
}

bool
tripwire_settle(struct tripwire *t, const struct store *store, struct record *r)
{
	struct json *run = json_get(r->json, "run");

	if (!t->canaries.plan)
		return true;

	bool searched = search_tree(t, store, r->arena, json_get(run, "outputs")) &&
	    search_tree(t, store, r->arena, json_at(run, "outputs.declared"));
	if (searched && !t->canary)
		return true;
	json_set_bool(run, "quarantined", true);
	if (json_at(run, "outputs.declared.list")) /* a name may be where the canary is */
		json_set_new(json_at(run, "outputs.declared"), "list", JSON_ARRAY);
	return t->canary ? raise_alarm(t, store, r)
	                 : fail_wrap(STATUS_ERROR,
	                       "the run is quarantined, since its outputs can't be searched");
}
