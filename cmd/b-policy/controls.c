#include "cmd/b-policy/controls.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/cli.h"
#include "common/record/scanner.h"
#include "common/record/stage.h"
#include "common/walls/landlock.h"

const char *const control_names[] = { "signature", "manifest", "scanner", "walls" };

void
controls_start(struct controls *c)
{
	for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
		if (!requirement_load(c->policy->arena, scope, &c->hosts[scope]))
			c->damage = arena_str(c->policy->arena, str(error_text()));
		c->host_requires |= c->hosts[scope].in_force;
	}
}

static bool
policy_requires(const struct policy *p, enum control control)
{
	return json_is_true(json_get(json_get(p->settings, "require"), control_names[control]));
}

/* Whoever has put a manifest beside a signed policy expects it to count. */
static bool
host_requires_manifest(const struct controls *c)
{
	struct stat st;

	return c->hosts[SCOPE_SYSTEM].manifest || c->hosts[SCOPE_USER].manifest ||
	    (c->host_requires && c->policy->file &&
	        lstat(statement_path(c->policy, &manifest_subject), &st) == 0);
}

bool
control_is_required(const struct controls *c, enum control control)
{
	if (policy_requires(c->policy, control))
		return true;
	if (control == CONTROL_SIGNATURE)
		return c->host_requires || policy_requires(c->policy, CONTROL_MANIFEST);
	return control == CONTROL_MANIFEST && host_requires_manifest(c);
}

/* Each requirement must accept it, so that a user's keys can't widen the administrator's. */
static bool
read_for_host(const struct controls *c, const struct subject *subject, struct statement *s)
{
	for (const struct requirement *r = c->hosts; r < c->hosts + SCOPE_COUNT; r++)
		if (r->in_force && !statement_read(c->policy, subject, &r->trust, s))
			return false;
	return true;
}

static bool
signature_is_met(struct controls *c)
{
	const struct policy *p = c->policy;
	struct statement s = { 0 };

	if (c->damage)
		return fail(STATUS_UNSEALED, "%s", c->damage);
	if (!c->host_requires)
		return fail(STATUS_UNSEALED,
		    "this host does not require signed policies; run \"b-policy require -k KEYS\"");
	if (!p->file)
		return fail(STATUS_REFUSED,
		    "this host requires a signed policy, and the built-in one is not; name one "
		    "with -p or BULKHEAD_POLICY");
	if (!read_for_host(c, &policy_subject, &s))
		return false;
	if (!digest_eq(s.sha256, p->digest))
		return fail(STATUS_REFUSED,
		    "%s has changed since it was signed, if only in its line ends; restore it, or "
		    "sign it again with \"b-policy sign\"",
		    p->file);
	if (!mark_admits(p->arena, &s, c->purpose == TO_DECIDE))
		return false;
	c->name = s.name;
	json_set(c->identity, "signature", statement_describe(p->arena, &s));
	return true;
}

static bool
manifest_is_met(struct controls *c)
{
	struct policy *p = c->policy;
	bool deciding = c->purpose == TO_DECIDE;
	struct statement s = { 0 };

	if (!c->name)
		return fail(STATUS_UNSEALED,
		    "a manifest counts only beside an accepted signature; meet that first, and run "
		    "\"b-policy manifest\"");
	if (!read_for_host(c, &manifest_subject, &s))
		return false;
	if (!streq(s.name, c->name))
		return fail(STATUS_UNSEALED,
		    "%s is for \"%s\", and the policy is \"%s\"; make its own with \"b-policy "
		    "manifest\"",
		    s.path, s.name, c->name);
	if (!mark_admits(p->arena, &s, deciding) || !pins_hold_for_tools(p->arena, &s, !deciding) ||
	    !pins_give_to_grants(p, &s, !deciding) || !guests_give_to_grants(p, &s))
		return false;
	json_set_digest(
	    json_set(c->identity, "manifest", statement_describe(p->arena, &s)), "sha256", s.file);
	return true;
}

static bool
gives_cells(const struct rule *rule)
{
	for (termset rest = rule->ops; rule->grant && rest; rest &= rest - 1)
		if (op_needs_cell((enum op)__builtin_ctzll(rest)))
			return true;
	return rule->grant && !rule->ops;
}

static const char *
rule_title(const struct policy *p, const struct rule *rule)
{
	return rule->name ? arena_printf(p->arena, "rule \"%.60s\"", rule->name) : "the default";
}

static bool
is_empty_directory(const char *path)
{
	DIR *dir = opendir(path);
	int entries = 0;

	if (!dir)
		return false;
	while (entries <= 2 && readdir(dir))
		entries++;
	closedir(dir);
	return entries <= 2;
}

static bool
rule_scans(const struct policy *p, const struct rule *rule)
{
	const char *name = rule_scanner(rule), *path,
	           *database =
	               json_to_name(p->arena, json_at(rule->grant, "admit.scanner_database"));

	if (rule->ops == TERM(OP_FETCH)) /* which admits no file */
		return true;
	if (!name)
		return fail(STATUS_UNSEALED, "%s has no scanner; name one in admit.scanner",
		    rule_title(p, rule));
	if (!(path = scanner_find(p->arena, name)))
		return false;
	if (access(path, X_OK) < 0)
		return fail(
		    STATUS_UNSEALED, "the scanner %s: %s; install it", path, strerror(errno));
	return !database || (access(database, R_OK) == 0 && !is_empty_directory(database)) ||
	    fail(STATUS_UNSEALED,
	        "the scanner's database %s: %s; fetch it, or correct admit.scanner_database",
	        database, access(database, R_OK) == 0 ? "it is empty" : strerror(errno));
}

/* The runner sees to the rest: it runs nothing without a wall that the grant does not waive. */
static bool
rule_keeps_walls(const struct policy *p, const struct rule *rule)
{
	const struct json *cell = json_get(rule->grant, "cell");
	const char *breach = NULL;

	if (json_count(json_get(cell, "waive")))
		breach = "waives a wall; remove cell.waive";
	else if (streq(json_text_at(cell, "network"), "host"))
		breach = "shares the host's network; remove --allow-net or cell.network";
	else if (!streq(json_text_at(cell, "seccomp"), "strict"))
		breach = "has the lax seccomp profile; remove cell.seccomp";
	return !breach || fail(STATUS_UNSEALED, "%s %s", rule_title(p, rule), breach);
}

static bool
every_grant(const struct policy *p, bool (*test)(const struct policy *, const struct rule *))
{
	for (const struct rule *rule = p->rules; rule <= p->rules + p->count; rule++)
		if (gives_cells(rule) && !test(p, rule))
			return false;
	return true;
}

bool
control_is_met(struct controls *c, enum control control)
{
	switch (control) {
	case CONTROL_SIGNATURE:
		return signature_is_met(c);
	case CONTROL_MANIFEST:
		return manifest_is_met(c);
	default:
		return every_grant(
		    c->policy, control == CONTROL_SCANNER ? rule_scans : rule_keeps_walls);
	}
}

bool
controls_hold(struct controls *c)
{
	for (enum control control = 0; control < CONTROL_COUNT; control++) {
		if (!control_is_required(c, control) || control_is_met(c, control))
			continue;
		if (error_status() == STATUS_ERROR ||
		    (control == CONTROL_SIGNATURE && c->host_requires))
			return false;
		return fail_wrap(STATUS_UNSEALED, "required %s", control_names[control]);
	}
	return true;
}

struct refusal {
	enum status status;
	const char *reason;
};

static bool
refuse(void *refusal, struct record *r UNUSED)
{
	const struct refusal *why = refusal;

	return fail(why->status, "%s", why->reason);
}

/* A request still travels to the end, and so an attempt with a bad policy leaves a receipt. */
int
refuse_every_request(bool quiet)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct refusal why = { error_status(), arena_str(&arena, str(error_text())) };
	struct stage stage = {
		.step = STEP_POLICY, .tool = &why, .work = refuse, .filter.quiet = quiet
	};
	struct state state;

	if (!state_open(&state) || !stage_open(&stage, &state))
		return cli_failure();
	confine(NULL, 0);
	return stage_run(&stage);
}
