#include <stdlib.h>
#include <unistd.h>

#include "cmd/b-policy/settings.h"
#include "common/base/clock.h"
#include "common/record/flags.h"
#include "common/record/stage.h"
#include "common/walls/landlock.h"

static const struct flag flags[] = { QUIET_FLAG, { 0 } };

struct decider {
	struct policy policy;
	struct json *identity; /* decision.policy */
};

static bool
deny(struct json *decision, const struct rule *rule)
{
	json_set_text(decision, "verdict", verdict_names[VERDICT_DENY]);
	if (!rule->name)
		return fail(STATUS_REFUSED,
		    "no rule of the policy allows this; \"b-policy explain\" shows why");
	return fail(STATUS_REFUSED, "denied by rule \"%s\"%s%s", rule->name,
	    rule->reason ? ": " : "", rule->reason ? rule->reason : "");
}

/* Counted from the request, so that deciding an old one again can't give it a new life. */
static struct timestamp
expiry(const struct policy *p, const struct json *record)
{
	const char *made = json_text_at(record, "context.time");
	struct tm tm = { 0 };

	if (!made || !strptime(made, "%Y-%m-%dT%H:%M:%SZ", &tm))
		return timestamp(0);
	return timestamp(timegm(&tm) + p->expires_ms / 1000);
}

static bool
work(void *decider, struct record *r)
{
	const struct decider *d = decider;
	const struct json *request = json_get(r->json, "request"),
	                  *argv = json_get(request, "argv");
	const struct json *env = json_get(request, "env");
	const char *cwd = json_to_name(r->arena, json_get(request, "cwd"));
	struct command c = { .argv = arena_alloc(r->arena, argv->n, sizeof(char *)),
		.count = argv->n };

	for (size_t i = 0; i < c.count; i++)
		c.argv[i] = json_to_name(r->arena, json_item(argv, i));
	c.path = resolve(
	    r->arena, &d->policy.view, c.argv[0], cwd ? cwd : ".", workspace_of(r->arena, r->json));

	const struct rule *rule = decide(&d->policy, &c);
	struct json *decision = json_set_new(r->json, "decision", JSON_OBJECT);

	json_set(decision, "policy", d->identity);
	json_set_text(decision, "rule", rule->name);
	if (rule->verdict == VERDICT_DENY)
		return deny(decision, rule);
	for (size_t i = 0; i < json_count(env); i++) {
		if (!names_match(rule->request_env, env->members[i].key.p)) {
			json_set_text(decision, "verdict", verdict_names[VERDICT_DENY]);
			return fail(STATUS_REFUSED,
			    "the policy does not let a proposal set %.60s; list it in "
			    "cell.request_env",
			    env->members[i].key.p);
		}
	}

	struct json *grant = json_copy(r->arena, rule->grant);
	if (!grant_narrow(grant, json_to_name(r->arena, json_get(request, "dir")))) {
		json_set_text(decision, "verdict", verdict_names[VERDICT_DENY]);
		return false;
	}
	json_set_text(decision, "verdict", verdict_names[rule->verdict]);
	json_set_text(decision, "expires", expiry(&d->policy, r->json).s);
	json_set_text(json_set(decision, "grant", grant), "exe", c.path);
	return true;
}

/* The path is as it was given, links and all, so that b-export can protect each step of it. */
static struct json *
identify(const struct policy *p)
{
	struct json *identity = json_new(p->arena, JSON_OBJECT);
	char cwd[PATH_MAX];

	json_set_digest(identity, "sha256", p->digest);
	json_set_text(identity, "path",
	    p->file && *p->file != '/' && getcwd(cwd, sizeof(cwd))
	        ? arena_printf(p->arena, "%s/%s", cwd, p->file)
	        : p->file);
	return identity;
}

static int
filter(struct decider *d, bool quiet)
{
	struct stage stage = {
		.step = STEP_POLICY, .tool = d, .work = work, .filter.quiet = quiet
	};
	struct store store;

	d->identity = identify(&d->policy);
	if (!store_open(&store) || !stage_open(&stage, &store.state) ||
	    !grants_hide_values(&d->policy, &store, stage.secret))
		return cli_failure();
	confine(NULL, 0);
	return stage_run(&stage);
}

static int
check(const struct policy *p)
{
	AUTO_BUF struct buf out = { 0 };

	policy_describe(&out, p);
	return cli_print(buf_str(&out));
}

static int
explain(const struct policy *p, const struct cli *cli)
{
	AUTO_BUF struct buf out = { 0 };
	struct command c = { resolve(p->arena, &p->view, cli->operands[0], ".", NULL),
		(const char **)cli->operands, (size_t)cli->count };

	policy_explain(&out, p, &c);
	int status = cli_print(buf_str(&out));
	return status || decide(p, &c)->verdict < VERDICT_ESCALATE ? status : STATUS_REFUSED;
}

/* Each flag is another way to write a setting. */
static bool
take_grant_flag(int flag, const char *text, struct json *set)
{
	static const struct {
		int flag;
		char separator; /* of a map's key from its value */
		const char *section, *key, *value;
	} meanings[] = {
		{ FLAG_TIMEOUT, 0, "cell", "timeout", NULL },
		{ FLAG_ENV, '=', "cell", "env", NULL },
		{ FLAG_ENV, 0, "cell", "host_env", NULL },
		{ FLAG_TOOL, 0, "cell", "tools", NULL },
		{ FLAG_CACHE, ':', "cell", "caches", NULL },
		{ FLAG_HOST_PATH, 0, "cell", "host_path", "true" },
		{ FLAG_ALLOW_NET, 0, "cell", "network", "host" },
		{ FLAG_ROOT, 0, "root", "image", NULL },
		{ FLAG_EXCLUDE, 0, "admit", "exclude", NULL },
		{ FLAG_OUT, 0, "export", "out", NULL },
		{ FLAG_APPLY, 0, "export", "apply", "true" },
	};

	for (size_t i = 0; i < LEN(meanings); i++) {
		struct str value = str(text            ? text
		                   : meanings[i].value ? meanings[i].value
		                                       : ""),
		           name = str("");

		if (flag == meanings[i].flag &&
		    (!meanings[i].separator || str_cut(&value, meanings[i].separator, &name)))
			return setting_put(set, setting_find(meanings[i].section, meanings[i].key),
			    arena_str(set->arena, name), value.p);
	}
	return fail(STATUS_INVALID, "\"%.60s\" is not NAME:PATH, such as npm:~/.npm", text);
}

int
main(int argc UNUSED, char **argv)
{
	struct cli cli = {
		.tool = "b-policy",
		.usage = "usage: b-policy [flags]\n"
		         "       b-policy check [flags] [file]\n"
		         "       b-policy explain [flags] [--] command [argument ...]\n"
		         "Decide each request on standard input: allow, sandbox, escalate or deny.",
		.tables = { grant_flags, flags },
	};
	AUTO_ARENA struct arena arena = { 0 };
	struct json *given = json_new(&arena, JSON_OBJECT);
	const char *file = getenv("BULKHEAD_POLICY");
	struct decider d;
	bool quiet = false;

	cli_start(&cli, argv);
	bool checking = cli_verb(&cli, "check");
	bool explaining = cli.command_follows = !checking && cli_verb(&cli, "explain");
	file = file && *file ? file : NULL;
	for (int flag; (flag = cli_next(&cli));) {
		if (flag == 'p')
			file = cli.value;
		else if (flag == 'q')
			quiet = true;
		else if (!take_grant_flag(flag, cli.value, given))
			cli_misuse(&cli, "--%s: %s", cli.flag->name, error_text());
	}
	if (checking && cli.count == 1)
		file = cli.operands[0];
	else if (!explaining)
		cli_no_operands(&cli);
	else if (cli.count == 0)
		cli_misuse(&cli, "explain needs a command");

	if (!policy_load(&arena, file, &d.policy) || !grants_build(&d.policy, given))
		return cli_failure();
	return checking  ? check(&d.policy)
	    : explaining ? explain(&d.policy, &cli)
	                 : filter(&d, quiet);
}
