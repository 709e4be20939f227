/* The approver's verbs. All but `answer` work on a file, and need no state directory. */
#include <fcntl.h>
#include <poll.h>
#include <strings.h>

#include "cmd/b-token/token.h"
#include "common/base/signals.h"
#include "common/walls/landlock.h"

int
show_main(const struct order *o)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf text = { 0 };
	struct request r;

	confine_writes(NULL, 0);
	return request_load(&arena, AT_FDCWD, *o->operands, &r) && request_show(&r, &text)
	    ? cli_print(buf_str(&text))
	    : cli_failure();
}

int
message_main(const struct order *o)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int terminal = open("/dev/tty", O_PATH | O_CLOEXEC);
	struct request r;

	confine_writes(&(struct place){ terminal, MAY_WRITE }, 1);
	return request_load(&arena, AT_FDCWD, *o->operands, &r) && request_present(&r)
	    ? cli_print(str(approval_message(&arena, r.digest, !o->no)))
	    : cli_failure();
}

/* What the host would refuse whoever signed it is refused here, while the person is at hand. */
int
sign_main(const struct order *o)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf text = { 0 };
	struct request r;

	if (!signals_catch() || !request_load(&arena, AT_FDCWD, *o->operands, &r) ||
	    !request_present(&r) || !key_ask(&(struct question){ &r, o->key, NULL, !o->no }, &text))
		return cli_failure();

	struct tally t = tally_new(&arena, r.challenge, NULL);
	if (!tally_take(&t, buf_str(&text)))
		return cli_failure();
	say("signed %s to %s", t.refuser ? "no" : "yes", code_of(r.digest).s);
	return cli_print(buf_str(&text));
}

/* A no does not wait for anyone to come for it. */
static bool
make_final(const struct state *state, const struct request *r, const struct tally *t)
{
	AUTO_BOOK struct book book = { .lock = -1 };

	return book_open(&book, state, r->document->arena) &&
	    (streq(json_text_at(json_get(json_get(book.roll, "used"),
	                            json_text_at(r->challenge, "context.nonce")),
	               "answer"),
	         "no") ||
	        (book_admits(&book, r->challenge) && book_settle(&book, r->challenge, t)));
}

static bool
answer(const struct order *o, const struct state *state, const struct json *roll,
    struct json *document)
{
	struct arena *arena = document->arena;
	struct request r = { document, json_get(document, "challenge"),
		digest_of_json(json_get(document, "challenge")) };
	struct tally t = live_tally(arena, r.challenge, roll);
	struct trouble trouble = { 0 }, earlier = { 0 };
	AUTO_DESK struct desk desk = NO_DESK;
	AUTO_BUF struct buf text = { 0 };

	if (!desk_open(state, r.digest, &desk) || !request_present(&r))
		return false;
	desk_count(&desk, &t, &earlier);

	size_t before = t.assertions->n;
	if (!o->key)
		desk_ask(&desk, &r, !o->no, &t, &trouble);
	else if (!key_ask(&(struct question){ &r, o->key, NULL, !o->no }, &text) ||
	    !tally_take(&t, buf_str(&text)) || !desk_add_answer(&desk, buf_str(&text)))
		return false;
	if (trouble.reason && (t.assertions->n == before || trouble.status == STATUS_ERROR))
		return fail(trouble.status, "%s", trouble.reason);
	if (t.assertions->n == before && !o->key && !(tally_is_settled(&t) && !o->no))
		return fail(STATUS_REFUSED,
		    "no key that has yet to answer is attached here; name one with -f");
	if (t.refuser && !make_final(state, &r, &t))
		return false;
	say("%s is %s", code_of(r.digest).s,
	    t.refuser                                         ? "refused"
	        : !tally_is_settled(&t)                       ? "waiting for other approvers"
	        : json_is_true(json_get(document, "waiting")) ? "approved"
	                                                      : "approved; b-run --resume runs it");
	return true;
}

/* As a person may type it: in either case, with or without its dash. */
static bool
is_code(struct code code, const char *typed)
{
	return strlen(typed) >= 4 && !strncasecmp(typed, code.s, 4) &&
	    !strcasecmp(typed + 4 + (typed[4] == '-'), code.s + 5);
}

static struct json *
choose(const struct json *open, const char *typed, struct json *seen)
{
	for (size_t i = 0; i < open->n; i++) {
		struct json *document = json_item(open, i);
		struct digest d = digest_of_json(json_get(document, "challenge"));

		if (typed ? is_code(code_of(d), typed)
		          : json_is_true(json_get(document, "waiting")) &&
		            !json_has_text(seen, digest_hex(d).s)) {
			json_push_text(seen, digest_hex(d).s);
			return document;
		}
	}
	return NULL;
}

int
answer_main(const struct order *o)
{
	AUTO_ARENA struct arena lasting = { 0 };
	struct json *seen = json_new(&lasting, JSON_ARRAY);
	struct state state;

	if (!signals_catch() || !state_open(&state))
		return cli_failure();
	while (!signal_caught()) {
		AUTO_ARENA struct arena arena = { 0 };
		const struct json *roll = roll_load(&arena);
		struct json *document =
		    roll ? choose(desks_list(&state, &arena, roll), *o->operands, seen) : NULL;

		if (roll && !document && !o->follow)
			error_set(STATUS_INVALID,
			    "no request%s is waiting; b-token status lists those that are open",
			    *o->operands ? " with that code" : "");
		if (!roll || (!document && !o->follow))
			return cli_failure();

		int status =
		    !document || answer(o, &state, roll, document) ? STATUS_OK : cli_failure();
		if (!o->follow)
			return status;
		poll(&(struct pollfd){ signal_fd(), POLLIN, 0 }, 1, 4 * LOOK_MS);
	}
	return STATUS_OK;
}
