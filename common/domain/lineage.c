/* Making domains, so that none exceeds its parent. */
#include <sys/file.h>

#include "common/domain/journal.h"
#include "common/ledger/ledger.h"

struct domain
domain_heir(const struct domain *parent, const char *name)
{
	if (!parent)
		return (struct domain){ .name = name, .capabilities = ALL_CAPABILITIES };
	return (struct domain){ .name = name,
		.parent = parent->name,
		.goal = parent->goal,
		.goal_of = parent->goal_of,
		.capabilities = parent->capabilities,
		.labels = parent->labels,
		.hosts = parent->hosts };
}

struct domain
domain_proposed(const struct domain *parent, const struct json *request)
{
	struct domain child = domain_heir(parent, json_text_at(request, "resource"));

	if (json_get(request, "capabilities"))
		child.capabilities =
		    terms_read(&capability_terms, json_get(request, "capabilities"));
	if (json_get(request, "hosts"))
		child.hosts = json_get(request, "hosts");
	child.assignment = json_text_at(request, "goal");
	return child;
}

static bool
hosts_fit(const struct domain *child, const struct domain *parent)
{
	struct host host;

	if (!parent->hosts)
		return true;
	if (!child->hosts)
		return fail(STATUS_REFUSED,
		    "domain %s may reach only some hosts, so a child can't reach all",
		    parent->name);
	for (size_t i = 0; i < child->hosts->n; i++) {
		const char *text = json_to_text(json_item(child->hosts, i));

		if (!text || !host_parse(str(text), &host) || !hosts_cover(parent->hosts, &host))
			return fail(STATUS_REFUSED, "domain %s may not reach %s, so no child can",
			    parent->name, text ? text : "?");
	}
	return true;
}

bool
domain_fits(struct arena *arena, const struct domain *child, const struct domain *parent)
{
	termset excess = child->capabilities & ~parent->capabilities;

	if (excess)
		return fail(STATUS_REFUSED, "domain %s lacks %s, so no child can have that",
		    parent->name, terms_show(arena, &capability_terms, excess));
	if (parent->depth >= DOMAIN_DEPTH_MAX)
		return fail(STATUS_REFUSED,
		    "domain %s is %d beneath its root, which is the most; choose a parent above it",
		    parent->name, DOMAIN_DEPTH_MAX);
	return hosts_fit(child, parent);
}

/* Each in its one spelling, and once. */
static bool
settle_hosts(struct arena *arena, struct domain *d)
{
	struct json *hosts = json_new(arena, JSON_ARRAY);
	struct host host;

	if (!d->hosts)
		return true;
	if (d->hosts->type != JSON_ARRAY || d->hosts->n > DOMAIN_HOSTS_MAX)
		return fail(
		    STATUS_INVALID, "a domain has a list of at most %d hosts", DOMAIN_HOSTS_MAX);
	for (size_t i = 0; i < d->hosts->n; i++) {
		const char *text = json_to_text(json_item(d->hosts, i));

		if (!host_parse(str(text ? text : ""), &host))
			return false;
		if (!json_has_text(hosts, text = host_text(arena, &host)))
			json_push_text(hosts, text);
	}
	d->hosts = hosts;
	return true;
}

static bool
is_free(const struct domains *all, struct arena *arena, const struct domain *d)
{
	return !domain_exists(all->dir, arena, d->name) ||
	    fail(streq(d->by, "agent") ? STATUS_REFUSED : STATUS_INVALID,
	        "there is a domain %s already; choose another name", d->name);
}

static bool
conceive(const struct domains *all, struct arena *arena, struct domain *d, const char *by)
{
	d->by = by;
	d->id = arena_str(arena, str(token_new().s));
	d->created = arena_str(arena, str(timestamp_now().s));
	return domain_name_ok(d->name) && is_free(all, arena, d) && settle_hosts(arena, d) &&
	    statement_ok("goal", d->goal, GOAL_MAX) &&
	    statement_ok("goal", d->assignment, GOAL_MAX);
}

/* Roots have separate locks but share the names, so the name has a lock too: its folder. */
static int
claim(const struct domains *all, struct arena *arena, const struct domain *d)
{
	AUTO_CLOSE int dir = state_dir(all->state, arena_printf(arena, "domains/%s", d->name));

	return dir >= 0 &&
	        (flock(dir, LOCK_EX) == 0 || fail_errno("can't lock domain %s", d->name)) &&
	        is_free(all, arena, d)
	    ? take_fd(&dir)
	    : -1;
}

static struct json *
birth(struct arena *arena, const struct domain *d, const char *nonce)
{
	struct json *event = event_new(arena, "new", d->name);

	json_set_text(event, "by", d->by);
	json_set_text(event, "id", d->id);
	json_set_text(event, "parent", d->parent);
	if (nonce)
		json_set_text(event, "nonce", nonce);
	return event;
}

/* A domain exists from the moment that its definition does, so all its logging comes first. */
static bool
create_root(const struct domains *all, struct arena *arena, struct domain *d)
{
	AUTO_CLOSE int dir = claim(all, arena, d);

	d->root = d->name;
	d->depth = 0;
	return dir >= 0 && state_notice(all->state, "domain", domain_to_json(arena, d)) &&
	    journal_create(dir, birth(arena, d, NULL)) && domain_put(all, arena, d, true);
}

/* With the lock. An agent's act has a nonce, and a receipt to log it. */
static bool
create_child(const struct domains *all, struct journal *j, struct arena *arena, struct domain *d,
    const char *nonce)
{
	int64_t members = json_to_int(json_get(j->state, "members"), 0);
	struct domain parent;

	if (!domain_load(all->dir, arena, d->parent, &parent) || !domain_fits(arena, d, &parent) ||
	    !journal_thawed(j))
		return false;
	if (members >= DOMAINS_MAX)
		return fail(STATUS_REFUSED,
		    "there are %d domains beneath %s already; use one again", DOMAINS_MAX,
		    parent.root);
	d->root = parent.root;
	d->parent_id = parent.id;
	d->depth = parent.depth + 1;
	d->labels |= parent.labels;

	AUTO_CLOSE int dir = claim(all, arena, d);
	if (dir < 0 || (!nonce && !state_notice(all->state, "domain", domain_to_json(arena, d))))
		return false;
	json_set_int(j->state, "members", members + 1);
	return journal_add(j, birth(arena, d, nonce), EVENT_DURABLE) &&
	    domain_put(all, arena, d, true);
}

bool
domain_create(const struct domains *all, struct arena *arena, struct domain *d)
{
	AUTO_JOURNAL struct journal journal = JOURNAL_CLOSED;
	struct domain parent;

	if (!conceive(all, arena, d, "operator"))
		return false;
	if (!d->parent)
		return create_root(all, arena, d);
	return domain_load(all->dir, arena, d->parent, &parent) &&
	    journal_open(&journal, all->dir, parent.root) && journal_lock(&journal) &&
	    create_child(all, &journal, arena, d, NULL);
}

bool
domain_spawn(const struct domains *all, struct journal *j, struct arena *arena, struct domain *d,
    const char *nonce)
{
	return conceive(all, arena, d, "agent") && create_child(all, j, arena, d, nonce);
}
