/* Domains: who may do at most what, and who made whom. See bulkhead-domain(5). */
#pragma once

#include "common/authority/host.h"
#include "common/authority/terms.h"
#include "common/base/error.h"
#include "common/store/state.h"
#include "common/walls/landlock.h"

enum {
	DOMAIN_VERSION = 1,
	DOMAIN_NAME_MAX = 64,
	DOMAIN_DEPTH_MAX = 8, /* of a child; a root's is 0 */
	DOMAINS_MAX = 1000,   /* beneath one root */
	DOMAIN_HOSTS_MAX = 256,
	GOAL_MAX = 4096, /* and an assignment */
	REASON_MAX = 1024,
	MESSAGE_MAX = 64 * KiB /* its content, as JSON */
};

struct domains {
	const struct state *state;
	int dir;    /* a folder for each; names that start with a dot are not domains */
	int ledger; /* for notices */
};

bool domains_open(struct domains *, const struct state *);
/* What a tool that changes domains must keep when it confines itself. */
#define DOMAINS_PLACES(d)                                                                          \
	{ (d)->dir, MAY_EDIT },                                                                    \
	{                                                                                          \
		(d)->ledger, MAY_EDIT                                                              \
	}

/* But for the goal and the handler, it never changes. */
struct domain {
	const char *name, *parent; /* a root's parent is NULL */
	const char *goal;          /* or NULL; always the operator's words */
	const char *goal_of;       /* the domain that they were said of: this, or one above it */
	const char *assignment;    /* or NULL; what the agent that spawned it gave as a goal */
	termset capabilities, labels;
	struct json *hosts;   /* as host_text() writes them; NULL for any */
	struct json *handler; /* what takes its messages, or NULL */

	/* What domain_create() adds: */
	const char *root, *id, *parent_id, *created, *by;
	int64_t depth;
};

/* Fails with STATUS_INVALID, saying what a name may be. */
bool domain_name_ok(const char *);
/* Is there one of that name, sound or not? */
bool domain_exists(int dir, struct arena *, const char *name);
/* It checks those above it too. Fails with STATUS_INVALID if there is none of that name. */
bool domain_load(int dir, struct arena *, const char *name, struct domain *);
struct json *domain_to_json(struct arena *, const struct domain *);
/* Write it to its folder, durably. To replace one, hold the lock on its root's journal. */
bool domain_put(const struct domains *, struct arena *, const struct domain *, bool is_new);
/* Is it NULL, or UTF-8 of at most so many bytes? Fails with STATUS_INVALID. */
bool statement_ok(const char *what, const char *text, int most);

/* lineage.c: the widest child that a parent can have; or, with NULL, the widest root. */
struct domain domain_heir(const struct domain *parent, const char *name);
/* Narrow that to what a spawn request asks for. It may ask for too much. */
struct domain domain_proposed(const struct domain *parent, const struct json *request);
/* No I/O. Fails with STATUS_REFUSED, saying how the child would exceed its parent. */
bool domain_fits(struct arena *, const struct domain *child, const struct domain *parent);
/* For the operator: check it against its parent as stored, log it, and make it, durably. */
bool domain_create(const struct domains *, struct arena *, struct domain *);

struct journal;
/* The same for an agent's permit, with the lock on the parent's journal. */
bool domain_spawn(
    const struct domains *, struct journal *, struct arena *, struct domain *, const char *nonce);
