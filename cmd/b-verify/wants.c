/* Reading the values of --require. */
#include <errno.h>
#include <fcntl.h>

#include "cmd/b-verify/verify.h"
#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/text.h"

void
wants_start(struct wants *w)
{
	struct json **lists[] = { &w->policies, &w->sources, &w->commands, &w->tasks, &w->domains,
		&w->origins, &w->graders, &w->benchmarks, &w->deployments, &w->witnesses,
		&w->subjects };

	for (size_t i = 0; i < LEN(lists); i++)
		*lists[i] = json_new(&w->arena, JSON_ARRAY);
}

static void
add_seal(struct wants *w, const struct cli *cli, const char *level)
{
	if (!streq(level, "held") && !streq(level, "mediated") && !streq(level, "any"))
		cli_misuse(cli, "--require takes seal=held, seal=mediated or seal=any, not \"%s\"",
		    cli->value);
	if (!w->seal || streq(w->seal, "any") || streq(level, "held"))
		w->seal = level;
}

static void
add_digest(struct json *list, const struct cli *cli, struct str value)
{
	struct digest d;

	if (!digest_parse_typed(value, &d))
		cli_misuse(cli,
		    "--require %s: a digest is 64 hexadecimal digits; --text shows only the first "
		    "16, and the JSON all",
		    cli->value);
	json_push_text(list, digest_hex(d).s);
}

/* Split at blanks, minding quotes and backslashes as a shell would, and expanding nothing. */
static struct json *
split_words(struct arena *arena, const char *s)
{
	struct json *words = json_new(arena, JSON_ARRAY);

	while (*(s += strspn(s, " \t"))) {
		AUTO_BUF struct buf word = { 0 };
		char quote = 0;

		for (; *s && (quote || (*s != ' ' && *s != '\t')); s++) {
			if (*s == quote)
				quote = 0;
			else if (!quote && (*s == '\'' || *s == '"'))
				quote = *s;
			else if (*s == '\\' && s[1] &&
			    (!quote || (quote == '"' && strchr("\"\\$`", s[1]))))
				buf_putc(&word, *++s);
			else
				buf_putc(&word, *s);
		}
		if (quote)
			return NULL;
		json_push(words, json_bytes(arena, buf_str(&word)));
	}
	return words;
}

static void
add_command(struct wants *w, const struct cli *cli, const char *text)
{
	struct json *argv = *text == '[' ? json_parse(&w->arena, str(text)) : NULL;

	if (!argv)
		argv = split_words(&w->arena, text);
	if (json_count(argv) == 0)
		cli_misuse(cli,
		    "--require %s: it needs words, with every quote closed, or a JSON array",
		    cli->value);
	json_push_text(w->commands, digest_hex(digest_of_json(argv)).s);
}

static void
add_subject(struct wants *w, const struct cli *cli, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	struct json *subject = json_push(w->subjects, json_new(&w->arena, JSON_OBJECT));
	int64_t size = INT64_MAX;
	struct digest d;

	if (fd < 0 || !digest_copy(fd, -1, &size, &d))
		cli_misuse(cli, "--require %s: %s", cli->value, strerror(errno));
	json_set_text(subject, "path", path);
	json_set_digest(subject, "sha256", d);
}

static void
add_approvals(struct wants *w, const struct cli *cli, struct str value)
{
	int64_t count = 1;

	if (!streq(cli->value, "approved") && (!text_to_int(value, &count) || count < 1))
		cli_misuse(cli, "--require %s: give a number of people", cli->value);
	w->approvals = max64(w->approvals, count);
}

static _Noreturn void
unknown(const struct cli *cli)
{
	cli_misuse(cli,
	    "--require takes seal=LEVEL, policy=DIGEST, source=DIGEST, command=WORDS, cwd=DIR, "
	    "task=NAME, domain=NAME, hosts=LIST, ledger=ORIGIN, subject=FILE, chain, "
	    "first-attempt, git-sealed[=commit], grader=DIGEST, benchmark=DIGEST, challenge=TEXT, "
	    "vm[=DIGEST], kvm, cap=MAX, range=MIN..MAX, approved[=N], witness[=NAME] or "
	    "witnessed-attempt, not \"%s\"",
	    cli->value);
}

void
wants_add(struct wants *w, const struct cli *cli)
{
	struct str value = str(cli->value);

	if (streq(value.p, "chain"))
		w->chain = true;
	else if (streq(value.p, "first-attempt"))
		w->first_attempt = true;
	else if (streq(value.p, "git-sealed") || streq(value.p, "git-sealed=history"))
		w->git = w->git ? w->git : "history";
	else if (streq(value.p, "git-sealed=commit"))
		w->git = "commit";
	else if (streq(value.p, "approved") || str_skip(&value, "approved="))
		add_approvals(w, cli, value);
	else if (streq(value.p, "vm"))
		w->vm = true;
	else if (streq(value.p, "kvm"))
		w->kvm = true;
	else if (str_skip(&value, "vm="))
		add_digest(w->deployments, cli, value);
	else if (str_skip(&value, "cap=") || str_skip(&value, "range="))
		range_add(w, cli, value, *cli->value == 'c');
	else if (str_skip(&value, "grader="))
		add_digest(w->graders, cli, value);
	else if (str_skip(&value, "benchmark="))
		add_digest(w->benchmarks, cli, value);
	else if (!w->challenge && str_skip(&value, "challenge="))
		w->challenge = value.p;
	else if (streq(value.p, "witness"))
		w->witness = true;
	else if (streq(value.p, "witnessed-attempt"))
		w->witnessed_attempt = true;
	else if (str_skip(&value, "witness="))
		json_push_text(w->witnesses, value.p);
	else if (str_skip(&value, "task="))
		json_push_text(w->tasks, value.p);
	else if (str_skip(&value, "domain="))
		json_push_text(w->domains, value.p);
	else if (str_skip(&value, "hosts="))
		hosts_add(w, cli, value);
	else if (str_skip(&value, "ledger="))
		json_push_text(w->origins, value.p);
	else if (str_skip(&value, "seal="))
		add_seal(w, cli, value.p);
	else if (str_skip(&value, "policy="))
		add_digest(w->policies, cli, value);
	else if (str_skip(&value, "source="))
		add_digest(w->sources, cli, value);
	else if (str_skip(&value, "command="))
		add_command(w, cli, value.p);
	else if (str_skip(&value, "subject="))
		add_subject(w, cli, value.p);
	else if (!str_skip(&value, "cwd=") || w->cwd || !(w->cwd = path_clean(&w->arena, value.p)))
		unknown(cli);
}

void
wants_settle(struct wants *w, const struct cli *cli, const struct trust *trust)
{
	if ((w->witness || w->witnessed_attempt || w->witnesses->n) && !trust->witness_count)
		cli_misuse(cli, "a witness is required, so give its key with --witness");
	for (size_t i = 0; i < w->witnesses->n; i++) {
		const char *name = json_to_name(&w->arena, json_item(w->witnesses, i));

		if (!witnesses_named(trust, name))
			cli_misuse(
			    cli, "--require witness=%s: no key of --witness has that name", name);
	}
	w->witness = trust->witness_count > 0;
	if (w->commands->n && !w->cwd)
		w->cwd = ".";
}
