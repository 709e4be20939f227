#include "cmd/b-policy/advisor.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/b-policy/advice.h"
#include "cmd/b-policy/keeper.h"
#include "cmd/b-policy/settings.h"
#include "common/base/path.h"
#include "common/base/text.h"
#include "common/record/cell.h"
#include "common/record/program.h"

struct advisor {
	struct program program;
	struct json *files; /* all that its command names, as written and as they really are */
	struct store store;
	struct keeper keeper;
	bool afresh; /* it failed, so a coprocess is not asked again */
};

static bool
find_program(struct arena *arena, char **name)
{
	*name = program_find(arena, *name);
	if (**name != '/')
		return fail(STATUS_INVALID,
		    "can't find the advisor %s; install it, or give its absolute path in "
		    "advisor.command",
		    *name);
	return is_program(*name) ||
	    fail(STATUS_INVALID, "can't run the advisor %s: %s", *name,
	        access(*name, F_OK) < 0 ? strerror(errno) : "it is not an executable file");
}

static bool
read_program(const struct policy *p, struct program *program)
{
	const struct json *words = json_at(p->settings, "advisor.command"),
	                  *timeout = json_at(p->settings, "advisor.timeout");
	const struct setting *s = setting_find("advisor", "timeout");
	const char *home = getenv("HOME");

	if (!words)
		return fail(
		    STATUS_INVALID, "the policy's advisor has no command; give advisor.command");
	home = home && *home == '/' ? home : "/";
	program->timeout_ms =
	    json_to_int(timeout ? timeout : setting_parse(p->arena, s, s->preset), 0);
	program->coprocess = json_is_true(json_at(p->settings, "advisor.coprocess"));
	program->env = arena_alloc(p->arena, 4, sizeof(char *));
	program->env[0] = arena_printf(p->arena, "PATH=%s", CELL_PATH);
	program->env[1] = arena_printf(p->arena, "HOME=%s", home);
	program->env[2] = arena_str(p->arena, str("LANG=C.UTF-8"));
	program->argv = arena_alloc(p->arena, words->n + 1, sizeof(char *));
	for (size_t i = 0; i < words->n; i++) {
		const char *word = json_to_name(p->arena, json_item(words, i));
		bool at_home = !strncmp(word, "~/", 2);

		program->argv[i] =
		    arena_printf(p->arena, "%s%s", at_home ? home : "", word + at_home);
	}
	return find_program(p->arena, &program->argv[0]);
}

bool
advisor_check(const struct policy *p)
{
	struct program program;

	return !json_get(p->settings, "advisor") || read_program(p, &program);
}

/* Whoever can replace a link on the way to a file chooses the file. */
static struct json *
files_of(struct arena *arena, char **argv)
{
	struct json *files = json_new(arena, JSON_ARRAY);
	char real[PATH_MAX];

	for (; *argv; argv++) {
		for (const char *end = *argv; **argv == '/' && *end;) {
			const char *name = end + 1,
			           *dir = arena_str(arena, bytes(*argv, (size_t)(name - *argv)));

			end = strchrnul(name, '/');
			if (!realpath(dir, real))
				break;
			json_push_text(files,
			    path_clean(arena,
			        arena_printf(arena, "%s/%.*s", real, (int)(end - name), name)));
		}
		if (**argv == '/' && realpath(*argv, real))
			json_push_text(files, real);
	}
	return files;
}

bool
advisor_open(const struct policy *p, struct advisor **advisor)
{
	*advisor = NULL;
	if (!json_get(p->settings, "advisor"))
		return true;

	struct advisor *a = arena_alloc(p->arena, 1, sizeof(*a));
	if (!read_program(p, &a->program) || !store_open(&a->store) ||
	    !keeper_start(&a->keeper, &a->program))
		return false;
	a->files = files_of(p->arena, a->program.argv);
	*advisor = a;
	return true;
}

static bool
is_beyond_reach(const struct advisor *a, const struct record *r, const struct question *q)
{
	const char *workspace = json_to_name(r->arena, json_at(r->json, "context.workspace"));

	for (size_t i = a->files->n; i-- > 0;) {
		const char *file = json_to_name(r->arena, json_item(a->files, i));

		if (q->op == OP_WRITE && streq(file, q->where.on_host))
			return fail(STATUS_REFUSED, "needs %s, so no request may write that", file);
		if (workspace && path_within(file, workspace) && !streq(file, workspace))
			return fail(STATUS_REFUSED,
			    "needs %s, which is in the workspace, where an agent could change it; "
			    "move it out",
			    file);
	}
	return true;
}

static bool
has_answered(const struct advisor *a, const struct reply *reply)
{
	switch (reply->outcome) {
	case OUTCOME_ANSWERED:
		return true;
	case OUTCOME_ENDED:
		return WIFSIGNALED(reply->number)
		    ? fail(STATUS_ERROR, "died of signal %d", WTERMSIG(reply->number))
		    : fail(STATUS_ERROR, "exited with status %d", WEXITSTATUS(reply->number));
	case OUTCOME_LATE:
		return fail(STATUS_ERROR, "did not %s within %" PRId64 " ms (advisor.timeout)",
		    a->program.coprocess ? "flush a line of answer" : "answer and exit",
		    a->program.timeout_ms);
	case OUTCOME_FLOODED:
		return fail(STATUS_ERROR, "printed more than %d bytes", ANSWER_MAX);
	default:
		return fail(STATUS_ERROR, "could not be started: %s", strerror(reply->number));
	}
}

/* For the operator alone: it may hold private values, which a receipt must not. */
static void
show_last_words(struct arena *arena, const struct reply *reply)
{
	struct str errors = text_trim(bytes(reply->complaint, reply->complained)), line;
	const char *said = advice_quote(arena, bytes(reply->answer, reply->said));

	while (str_cut(&errors, '\n', &line))
		continue;
	if (errors.n)
		say("advisor: %s", advice_quote(arena, errors));
	else if (said)
		say("the advisor printed: %s", said);
}

static bool
ask(struct advisor *a, const struct record *r, const struct question *q,
    const struct ruling *ruling, struct advice *advice)
{
	AUTO_BUF struct buf line = { 0 };
	struct token id = token_new();
	struct reply reply;

	if (!is_beyond_reach(a, r, q) ||
	    !advice_question(&line, r->arena, &a->store, r->json, q, ruling, id.s) ||
	    !keeper_ask(&a->keeper, buf_str(&line), a->afresh, &reply))
		return false;
	a->afresh = !has_answered(a, &reply) ||
	    !advice_parse(
	        r->arena, bytes(reply.answer, reply.said), id.s, a->program.coprocess, advice);
	if (a->afresh)
		show_last_words(r->arena, &reply);
	return !a->afresh;
}

void
advisor_consult(struct advisor *a, const struct record *r, const struct question *q,
    struct ruling *ruling, struct json *decision)
{
	struct json *section = json_set_new(decision, "advice", JSON_OBJECT);
	struct advice advice;

	if (!ask(a, r, q, ruling, &advice)) {
		const char *reason = arena_printf(r->arena, "the advisor %s", error_text());

		json_set_text(section, "failure", reason);
		ruling_tighten(ruling, VERDICT_DENY, "advisor", reason);
		return;
	}

	const char *word = verdict_terms.words[advice.verdict];
	json_set_text(section, "verdict", word);
	json_set_text(section, "reason", advice.reason);
	ruling_tighten(ruling, advice.verdict, "advisor",
	    arena_printf(r->arena, "the advisor says %s%s%s", word, advice.reason ? ": " : "",
	        advice.reason ? advice.reason : ""));
}

void
advisor_close(struct advisor *a)
{
	if (a)
		keeper_stop(&a->keeper);
}
