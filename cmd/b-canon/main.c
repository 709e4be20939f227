#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cmd/b-canon/canon.h"
#include "common/base/text.h"
#include "common/record/flags.h"
#include "common/walls/landlock.h"

static const struct flag flags[] = { QUIET_FLAG, { 0 } };

static const char *const labels[] = { "trusted-config", "user", "untrusted-web", "private-file",
	"external-agent", "public", "internal", "secret" };

static void
add_label(const struct cli *cli, struct json *list)
{
	struct nearest near = { .wrong = cli->value };

	for (size_t i = 0; i < LEN(labels); i++)
		nearest_offer(&near, labels[i]);
	if (near.distance > 0)
		cli_misuse(
		    cli, "unknown label \"%s\"; the nearest is \"%s\"", cli->value, near.best);
	if (!json_has_text(list, near.best))
		json_push_text(list, near.best);
}

static void
add_meta(const struct cli *cli, struct json *meta)
{
	struct str value = str(cli->value), key;

	if (!str_cut(&value, '=', &key) || key.n == 0 || !utf8_valid(key))
		cli_misuse(cli, "--meta takes KEY=VALUE, not \"%s\"", cli->value);
	json_set_text(meta, arena_str(meta->arena, key), value.p);
}

static struct json *
default_context(struct arena *arena)
{
	struct json *context = json_new(arena, JSON_OBJECT);

	json_set_text(context, "version", BULKHEAD_VERSION);
	json_set_text(context, "actor", NULL);
	json_set_text(context, "domain", NULL);
	json_set_text(context, "task", NULL);
	json_set_new(context, "labels", JSON_ARRAY);
	json_set_new(context, "meta", JSON_OBJECT);
	return context;
}

static bool
set_workspace(struct json *context, const char *dir)
{
	char path[PATH_MAX];
	struct stat st;

	if (!realpath(dir, path) || stat(path, &st) < 0)
		return fail(STATUS_INVALID, "workspace %s: %s; name a directory with -C", dir,
		    strerror(errno));
	if (!S_ISDIR(st.st_mode) && !S_ISREG(st.st_mode))
		return fail(STATUS_INVALID,
		    "workspace %s is not a directory or an archive; name one with -C", dir);
	json_set_text(context, "workspace", path);
	return true;
}

/* A command on the command line is proposed like any other. */
static struct str
proposal_for(struct arena *arena, char **argv)
{
	struct json *proposal = json_new(arena, JSON_OBJECT);
	struct json *list = json_set_new(proposal, "argv", JSON_ARRAY);
	AUTO_BUF struct buf line = { 0 };

	while (*argv)
		json_push_text(list, *argv++);
	json_write(&line, proposal);
	return str(arena_str(arena, buf_str(&line)));
}

int
main(int argc UNUSED, char **argv)
{
	struct cli cli = {
		.tool = "b-canon",
		.usage = "usage: b-canon [flags] [[--] command [argument ...]]\n"
		         "Turn a command, or proposals on standard input, into canonical requests.",
		.tables = { context_flags, flags },
		.command_follows = true,
	};
	AUTO_ARENA struct arena arena = { 0 };
	struct canon c = { .stage = { .step = STEP_CANON, .tool = &c, .work = canon_work } };
	const char *dir = NULL, *from = NULL;

	c.context = default_context(&arena);
	cli_start(&cli, argv);
	for (int flag; (flag = cli_next(&cli));) {
		if (flag == 'C')
			dir = cli.value;
		else if (flag == FLAG_FROM)
			from = cli.value;
		else if (flag == FLAG_ACTOR || flag == FLAG_TASK)
			json_set_text(c.context, cli.flag->name, cli.value);
		else if (flag == FLAG_LABEL)
			add_label(&cli, json_get(c.context, "labels"));
		else if (flag == FLAG_META)
			add_meta(&cli, json_get(c.context, "meta"));
		else
			c.stage.filter.quiet = true;
	}
	if (cli.count)
		c.stage.filter.only_line = proposal_for(&arena, cli.operands);
	if ((from && !from_read(&c, from)) ||
	    ((dir || !from) && !set_workspace(c.context, dir ? dir : ".")) ||
	    !section_fits(c.context, "context") || !store_open(&c.store) ||
	    !stage_open(&c.stage, &c.store.state))
		return cli_failure();
	confine((struct place[]){ { c.store.blobs, MAY_EDIT }, { c.store.tmp, MAY_EDIT } }, 2);
	return stage_run(&c.stage);
}
