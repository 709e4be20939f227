#include "common/domain/domain.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/domain/sum.h"

#define DEFINITION "domain.json"

enum {
	DEFINITION_SIZE = 1 * MiB /* more than the limits on its members allow */
};

bool
domains_open(struct domains *d, const struct state *state)
{
	char boot[BOOT_ID_SIZE];

	/* A notice needs it, and by then the tool may have confined itself. */
	boot_id(boot);
	*d = (struct domains){ state, state_dir(state, "domains"), -1 };
	return d->dir >= 0 && (d->ledger = state_dir(state, "ledger")) >= 0;
}

bool
domain_name_ok(const char *name)
{
	size_t n = name ? strspn(name,
	                      "abcdefghijklmnopqrstuvwxyz"
	                      "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.")
	                : 0;

	return (n > 0 && n <= DOMAIN_NAME_MAX && !name[n] && *name != '.' && *name != '-') ||
	    fail(STATUS_INVALID,
	        "a domain's name is up to %d letters, digits, dots, dashes and underscores, and "
	        "starts with neither dot nor dash",
	        DOMAIN_NAME_MAX);
}

bool
statement_ok(const char *what, const char *text, int most)
{
	if (text && strlen(text) > (size_t)most)
		return fail(STATUS_INVALID, "a %s has at most %d bytes; shorten it", what, most);
	return !text || utf8_valid(str(text)) || fail(STATUS_INVALID, "a %s must be UTF-8", what);
}

static struct json *
unless_null(struct json *value)
{
	return json_is(value, JSON_NULL) ? NULL : value;
}

/* What is missing or unknown must not pass for "no limit". */
static bool
from_json(struct json *json, struct domain *d)
{
	const struct json *labels = json_get(json, "labels");

	*d = (struct domain){
		.name = json_text_at(json, "name"),
		.parent = json_text_at(json, "parent"),
		.goal = json_text_at(json, "goal"),
		.assignment = json_text_at(json, "assignment"),
		.capabilities = terms_read(&capability_terms, json_get(json, "capabilities")),
		.labels = terms_read(&label_terms, labels),
		.hosts = unless_null(json_get(json, "hosts")),
		.handler = unless_null(json_get(json, "handler")),
		.root = json_text_at(json, "root"),
		.id = json_text_at(json, "id"),
		.parent_id = json_text_at(json, "parent_id"),
		.created = json_text_at(json, "created"),
		.by = json_text_at(json, "by"),
		.depth = json_to_int(json_get(json, "depth"), -1),
	};
	d->goal_of = d->goal ? d->name : NULL;
	return sum_holds(json) && json_to_int(json_get(json, "v"), 0) == DOMAIN_VERSION &&
	    json_get(json, "hosts") && json_is(labels, JSON_ARRAY) &&
	    labels->n == (size_t)__builtin_popcount(d->labels) && domain_name_ok(d->root) &&
	    d->id && d->created && d->by && d->depth >= 0 && d->depth <= DOMAIN_DEPTH_MAX &&
	    !d->parent == !d->depth;
}

bool
domain_exists(int dir, struct arena *arena, const char *name)
{
	return faccessat(dir, arena_printf(arena, "%s/" DEFINITION, name), F_OK, 0) == 0;
}

static bool
load_one(int dir, struct arena *arena, const char *name, struct domain *d)
{
	AUTO_BUF struct buf text = { 0 };

	if (!domain_name_ok(name))
		return false;
	if (!file_read(dir, arena_printf(arena, "%s/" DEFINITION, name), DEFINITION_SIZE, &text))
		return errno == ENOENT
		    ? fail(STATUS_INVALID,
		          "there is no domain %s; b-domain list shows those that there are, and "
		          "b-domain new makes one",
		          name)
		    : fail_errno("domain %s", name);
	return (from_json(json_parse(arena, buf_str(&text)), d) && streq(d->name, name)) ||
	    fail(STATUS_ERROR,
	        "domains/%s/" DEFINITION " is damaged, or from a later version; restore it", name);
}

/* Else a narrower domain that took its parent's name, or a clean root, would adopt it. */
bool
domain_load(int dir, struct arena *arena, const char *name, struct domain *d)
{
	struct domain above;

	if (!load_one(dir, arena, name, d))
		return false;
	for (struct domain below = *d; below.parent; below = above) {
		bool found = load_one(dir, arena, below.parent, &above);

		if (!found && error_status() != STATUS_INVALID)
			return false;
		if (!found || !streq(above.id, below.parent_id) || above.depth != below.depth - 1)
			return fail(STATUS_REFUSED,
			    "domain %s came from a domain %s that has been removed; "
			    "restore that, or remove domains/%s too",
			    name, below.parent, name);
		if (!d->goal) {
			d->goal = above.goal;
			d->goal_of = above.goal_of;
		}
	}
	return true;
}

struct json *
domain_to_json(struct arena *arena, const struct domain *d)
{
	struct json *json = json_new(arena, JSON_OBJECT), *null = json_new(arena, JSON_NULL);

	json_set_int(json, "v", DOMAIN_VERSION);
	json_set_text(json, "name", d->name);
	json_set_text(json, "parent", d->parent);
	json_set_text(json, "goal", streq(d->goal_of, d->name) ? d->goal : NULL);
	json_set_text(json, "assignment", d->assignment);
	json_set(json, "capabilities", terms_write(arena, &capability_terms, d->capabilities));
	json_set(json, "labels", terms_write(arena, &label_terms, d->labels));
	json_set(json, "hosts", d->hosts ? d->hosts : null);
	json_set(json, "handler", d->handler ? d->handler : null);
	json_set_text(json, "root", d->root);
	json_set_text(json, "id", d->id);
	json_set_text(json, "parent_id", d->parent_id);
	json_set_text(json, "created", d->created);
	json_set_text(json, "by", d->by);
	json_set_int(json, "depth", d->depth);
	return json;
}

bool
domain_put(const struct domains *all, struct arena *arena, const struct domain *d, bool is_new)
{
	AUTO_CLOSE int dir = openat(all->dir, d->name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_BUF struct buf text = { 0 };

	sum_write(&text, domain_to_json(arena, d));
	if (text.n > DEFINITION_SIZE)
		return fail(STATUS_INVALID, "domain %s would take over 1 MiB to describe", d->name);
	return (dir >= 0 &&
	           file_put(
	               dir, DEFINITION, buf_str(&text), 0600, PUT_SYNC | (is_new ? PUT_NEW : 0))) ||
	    fail_errno("can't write domain %s", d->name);
}
