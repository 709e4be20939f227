/* The settings that a policy, a rule or a flag can give, and how they add up to a grant. */
#pragma once

#include "cmd/b-policy/decide.h"
#include "common/egress/gate.h"
#include "common/store/store.h"

enum kind {
	KIND_DURATION, /* kept in milliseconds */
	KIND_SIZE,
	KIND_COUNT,
	KIND_BOOL,
	KIND_CHOICE,
	KIND_WORD,      /* a host's or a user's name */
	KIND_NAMES,     /* a list of globs over variables' names */
	KIND_PATHS,     /* a list of globs beneath the workspace */
	KIND_FILE,      /* one path there */
	KIND_ENV,       /* a map of variables */
	KIND_CHOICES,   /* a list of choices */
	KIND_WORDS,     /* a command */
	KIND_HOST_PATH, /* a file on the host; made absolute */
	KIND_TOOLS,     /* a list of directories on the host */
	KIND_CELL_PATH, /* an absolute path in the cell */
	KIND_URL,       /* of HTTPS */
	KIND_WITNESS,   /* a witness's verifier key */
	KIND_HOSTS,     /* a list of hosts, each with how far it is trusted */
	KIND_SECRETS,   /* a list of their names */
	KIND_SERVERS,   /* a list of the names of b-mcp servers */
	KIND_PROXY,
	KIND_WEB_URL,
	KIND_TIME,
	KIND_DIGESTS,
	KIND_TEXT,
	KIND_CACHES, /* a map of names to folders in the cell */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that the table reads */
struct setting {
	const char *section, *key;
	enum kind kind;
	const char *preset; /* the default, as it would be written; NULL for none */
	int64_t least, most;
	const char *const *choices;
	bool before_rules; /* it is needed before one matches, so no rule can set it */
};

extern const struct setting settings[]; /* ends with a zeroed one */

/* JSON_ARRAY for a list, JSON_OBJECT for a map, and otherwise JSON_NULL. */
enum json_type setting_shape(const struct setting *);
const struct setting *setting_find(const char *section, const char *key);
/* Parse one value, or one item of a list. Fails with what was wanted. */
struct json *setting_parse(struct arena *, const struct setting *, const char *text);
/* Parse it into a set of settings. Of a map, `name` is the key. */
bool setting_put(struct json *set, const struct setting *, const char *name, const char *text);
/* The same for one that has been parsed. */
void setting_add(struct json *set, const struct setting *, const char *name, struct json *value);
/* From now on, a path on the host need not exist. */
void settings_are_for_another_host(void);
/* The index of a word in a NULL-ended list, whatever its case. Fails with the list. */
int choice_parse(const char *const *choices, const char *text);

/*
 * Give each rule its path and grant: the defaults, then the policy, the rule and the flags. Fails
 * if a grant is too large for a record. If the flags may `only_narrow`, a rule whose grant they
 * would widen gets a refusal.
 */
bool grants_build(struct policy *, const struct json *flags, bool only_narrow);
/* Move the values of the grants' variables to the store, leaving their salted digests. */
bool grants_hide_values(struct policy *, const struct store *, const unsigned char *secret);
/* fixed.c: a grant's sections are shared with the rule's, so copy one before changing it. */
struct json *own_section(struct json *grant, const char *name);
/* Fit a copy of a grant to a fixed tool. */
bool grant_fit_to_file(struct json *grant, const struct question *);
/* hosts.c: an item of egress.hosts. `rule` is what the log will call it. */
struct json *host_entry(struct arena *, const char *host, enum trust_level, const char *rule);
/* egress.c: the second and third are for a copy of a grant. */
void egress_drop(struct json *grant);
bool egress_fit_to_command(struct json *grant);
bool egress_fit_to_fetch(struct json *grant, const struct rule *, const struct question *);
/* For a broker that runs alone, and for b-mcp. Returns main()'s status. */
int egress_print(const struct policy *, struct json *tripwire);

bool names_match(const struct json *globs, const char *name);
/* Of two values of admit.seal_git; either may be NULL. */
struct json *stricter_seal(struct json *earlier, struct json *later);
