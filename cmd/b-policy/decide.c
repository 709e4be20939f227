/* The decision itself. No I/O: the filter and `explain` both call this. */
#include "cmd/b-policy/policy.h"
#include "common/base/path.h"

const char *const verdict_names[] = { "allow", "sandbox", "escalate", "deny", NULL };

/* "*.py" means a file, and must not let "-cimport os #.py" through. A denial may take it all. */
static bool
argument_matches(const struct rule *rule, const char *glob, const char *argument)
{
	bool option_by_wildcard =
	    *argument == '-' && (*glob == '*' || *glob == '?') && !streq(glob, "*");

	return (!option_by_wildcard || rule->verdict == VERDICT_DENY) && glob_match(glob, argument);
}

static const char *
last_part(const char *path)
{
	return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

/* In an image a name stays bare and could be any file of that name, so a rule that bars it holds.
 */
static bool
executable_matches(const struct rule *rule, const char *path)
{
	bool unresolved = *rule->path != '/' || *path != '/';

	return streq(rule->path, path) ||
	    (unresolved && rule->verdict >= VERDICT_ESCALATE &&
	        streq(last_part(rule->path), last_part(path)));
}

int64_t
rule_mismatch(const struct rule *rule, const struct command *c)
{
	if (rule->path && !executable_matches(rule, c->path))
		return 0;
	for (size_t i = 0; i < rule->exec_count; i++) {
		bool any = streq(rule->exec[i], "**");

		if (any && i + 1 == rule->exec_count)
			return -1;
		if (i == c->count ||
		    (i > 0 && !any && !argument_matches(rule, rule->exec[i], c->argv[i])))
			return (int64_t)i;
	}
	return c->count == rule->exec_count ? -1 : (int64_t)rule->exec_count;
}

const struct rule *
decide(const struct policy *policy, const struct command *c)
{
	size_t i = 0;

	while (i < policy->count && rule_mismatch(&policy->rules[i], c) >= 0)
		i++;
	return &policy->rules[i];
}
