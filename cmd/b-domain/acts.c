/* What the operator can change in a domain once it is made. Each act is in the ledger. */
#include "cmd/b-domain/subject.h"
#include "cmd/b-domain/verbs.h"
#include "common/ledger/ledger.h"

enum {
	FLAG_PROPOSE = FLAG_LONG,
	FLAG_NONE,
	HANDLER_MAX = 16 * KiB
};

static bool
take(struct subject *s, const char *name, const char *reason)
{
	return statement_ok("reason", reason, REASON_MAX) && subject_open(s, name) &&
	    subject_lock(s);
}

int
freeze_run(const struct call *c)
{
	AUTO_SUBJECT struct subject s = NO_SUBJECT;

	return take(&s, c->operands[0], c->reason) &&
	        journal_freeze(&s.journal, &s.all, s.domain.name, "operator", c->reason)
	    ? STATUS_OK
	    : cli_failure();
}

int
thaw_run(const struct call *c)
{
	AUTO_SUBJECT struct subject s = NO_SUBJECT;

	return take(&s, c->operands[0], c->reason) &&
	        journal_thaw(&s.journal, &s.all, s.domain.name, c->reason)
	    ? STATUS_OK
	    : cli_failure();
}

/* Store a domain of which this member has changed. Nothing changes that was not logged first. */
static int
amend(struct subject *s, const char *member, const char *reason)
{
	struct json *act = event_new(&s->arena, member, s->domain.name);

	json_set(act, member, json_get(domain_to_json(&s->arena, &s->domain), member));
	json_set_text(act, "root", s->domain.root);
	json_set_text(act, "by", "operator");
	json_set_text(act, "reason", reason);
	return state_notice(s->all.state, member, act) &&
	        journal_add(&s->journal, act, EVENT_DURABLE) &&
	        domain_put(&s->all, &s->arena, &s->domain, false)
	    ? STATUS_OK
	    : cli_failure();
}

int
goal_run(const struct call *c)
{
	AUTO_SUBJECT struct subject s = NO_SUBJECT;
	const char *goal = c->operands[1];

	if (!statement_ok("goal", goal, GOAL_MAX) || !take(&s, c->operands[0], c->reason))
		return cli_failure();
	s.domain.goal = goal;
	s.domain.goal_of = *goal ? s.domain.name : NULL;
	return amend(&s, "goal", c->reason);
}

static struct json *
handler_new(const struct cli *cli, struct arena *arena, bool proposes)
{
	struct json *handler = json_new(arena, JSON_OBJECT),
	            *argv = json_set_new(handler, "argv", JSON_ARRAY);
	AUTO_BUF struct buf text = { 0 };

	json_set_bool(handler, "proposes", proposes);
	for (char **word = cli->operands + 1; *word; word++)
		json_push_text(argv, *word);
	json_write(&text, argv);
	if (text.n > HANDLER_MAX)
		cli_misuse(cli, "a handler's command has at most %d KiB; put it in a script",
		    (int)(HANDLER_MAX / KiB));
	return handler;
}

int
handler_main(char **argv)
{
	static const struct flag flags[] = {
		{ FLAG_PROPOSE, "propose", NULL,
		    "what it prints is proposals, to be made in NAME" },
		{ FLAG_NONE, "none", NULL, "take the handler away" },
		{ 0 },
	};
	struct cli cli = { .tool = "b-domain",
		.verb = "handler",
		.usage = "usage: b-domain handler [--propose] NAME -- command [argument ...]\n"
		         "       b-domain handler --none NAME\n"
		         "Say what b-domain serve runs, in a cell, for each message to a domain.",
		.tables = { flags } };
	AUTO_SUBJECT struct subject s = NO_SUBJECT;
	bool proposes = false, none = false;

	cli_start(&cli, argv);
	for (int flag; (flag = cli_next(&cli));) {
		proposes |= flag == FLAG_PROPOSE;
		none |= flag == FLAG_NONE;
	}
	if (none ? cli.count != 1 || proposes : cli.count < 2 || !*cli.operands[1])
		cli_misuse(&cli, "give a name and a command, or a name and --none");
	if (!take(&s, cli.operands[0], NULL))
		return cli_failure();
	s.domain.handler = none ? NULL : handler_new(&cli, &s.arena, proposes);
	return amend(&s, "handler", NULL);
}
