/* The stage. Records that are not escalated pass through it as they are. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>

#include "cmd/b-token/token.h"
#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/permit/permit.h"
#include "common/record/stage.h"
#include "common/walls/landlock.h"

struct keeper {
	const struct order *order;
	struct store store;
	char **answers; /* with resume, the files that were given */
	bool parked;
};

struct hearing {
	struct keeper *keeper;
	struct record *record;
	struct request request;
	struct desk desk;
	struct trouble trouble;
	bool doubtful; /* a file that was given does not count, and may have been a no */
};

static bool
takes(const struct json *record)
{
	return streq(json_text_at(record, "decision.verdict"), "escalate") &&
	    streq(json_text_at(record, "status"), status_name(STATUS_OK));
}

static struct tally
count(struct hearing *h, struct arena *arena, const struct json *roll, struct trouble *trouble)
{
	struct tally t = live_tally(arena, h->record->json, roll);

	desk_count(&h->desk, &t, trouble);
	return t;
}

static bool
has_quorum_at_hand(const struct tally *t)
{
	struct json *people = json_new(t->names->arena, JSON_ARRAY);

	for (size_t i = 0; i < t->approvers->n; i++) {
		const char *name = json_text_at(json_item(t->approvers, i), "name");

		if (tally_admits(t, json_item(t->approvers, i)) && !json_has_text(people, name))
			json_push_text(people, name);
	}
	return (int64_t)people->n >= tally_quorum(t) ||
	    fail(STATUS_REFUSED,
	        "it needs the approval of %" PRId64
	        ", and %zu who may give it %s enrolled; see b-token enroll",
	        tally_quorum(t), people->n, people->n == 1 ? "is" : "are");
}

/* Nobody is asked for what could not run anyway. But an answer that has come is heard. */
static const struct json *
roll_if_worth_asking(struct hearing *h)
{
	const struct state *state = &h->keeper->store.state;
	struct record *r = h->record;
	AUTO_BOOK struct book book = { .lock = -1 };

	if (!book_open(&book, state, r->arena) || !book_admits(&book, r->json))
		return NULL;

	struct tally t = live_tally(r->arena, r->json, book.roll);
	return h->keeper->answers || (permit_would_stand(state, r) && has_quorum_at_hand(&t))
	    ? book.roll
	    : NULL;
}

static bool
park(struct hearing *h)
{
	const char *file = h->keeper->order->park;
	AUTO_BUF struct buf text = { 0 };

	if (h->keeper->parked)
		return fail(STATUS_INVALID,
		    "%s holds one request, and has it; park each with a b-token of its own", file);
	json_write(&text, h->request.document);
	buf_putc(&text, '\n');
	if (!file_put_path(file, buf_str(&text), 0600, 0))
		return fail(STATUS_INVALID, "--park %s: %s", file, strerror(errno));
	h->keeper->parked = true;
	return desk_park(&h->desk) && request_present(&h->request) &&
	    fail(STATUS_REFUSED,
	        "parked as %s until %s; an approver runs b-token sign, and you b-run --resume",
	        code_of(h->request.digest).s, json_text_at(h->record->json, "decision.expires"));
}

static void
wait_for_others(struct hearing *h)
{
	int64_t deadline = monotonic_ms() + wait_of(h->request.challenge);

	say("request %s is waiting for approval; to give it, run b-token answer",
	    code_of(h->request.digest).s);
	while (!signal_caught() && monotonic_ms() < deadline) {
		AUTO_ARENA struct arena arena = { 0 };
		const struct json *roll = roll_load(&arena);
		struct trouble unused = { 0 };

		if (!roll ||
		    json_get(
		        json_get(roll, "used"), json_text_at(h->record->json, "context.nonce")))
			return;

		struct tally t = count(h, &arena, roll, &unused);
		if (tally_is_settled(&t))
			return;
		poll(&(struct pollfd){ signal_fd(), POLLIN, 0 }, 1, LOOK_MS);
	}
}

static void
doubt(struct hearing *h, const char *file)
{
	trouble_note(&h->trouble, h->record->arena, file);
	h->doubtful = true;
}

/* A mail or a cat(1) may hold several. Each that counts is kept, for approvers who are slower. */
static void
take_answers(struct hearing *h, struct tally *t, const char *file, struct str text)
{
	const char *end = text.p + text.n,
	           *next = memmem(text.p, text.n, ARMOR_START, strlen(ARMOR_START));

	for (const char *at = next ? next : text.p; at; at = next) {
		next = at < end
		    ? memmem(at + 1, (size_t)(end - at - 1), ARMOR_START, strlen(ARMOR_START))
		    : NULL;

		struct str one = bytes(at, (size_t)((next ? next : end) - at));
		if (!tally_take(t, one) || !desk_add_answer(&h->desk, one))
			doubt(h, file);
	}
}

static void
take_files(struct hearing *h, const struct json *roll)
{
	struct tally t = live_tally(h->record->arena, h->record->json, roll);

	for (char **file = h->keeper->answers; *file; file++) {
		AUTO_BUF struct buf text = { 0 };

		if (streq(*file, "-") ? read_rest(0, ASSERTION_MAX, &text)
		                      : file_read(AT_FDCWD, *file, ASSERTION_MAX, &text)) {
			take_answers(h, &t, *file, buf_str(&text));
		} else {
			error_set(STATUS_INVALID, "%s", strerror(errno));
			doubt(h, *file);
		}
	}
}

static bool
gather(struct hearing *h, const struct json *roll)
{
	const struct order *o = h->keeper->order;

	if (h->keeper->answers) {
		take_files(h, roll);
		return true;
	}
	if (o->park)
		return park(h);
	if (o->detached) {
		wait_for_others(h);
		return true;
	}

	struct tally t = count(h, h->record->arena, roll, &h->trouble);
	if (!request_present(&h->request))
		return false;
	desk_ask(&h->desk, &h->request, true, &t, &h->trouble);
	return true;
}

static bool
fall_short(const struct hearing *h, const struct tally *t)
{
	const char *cure = h->keeper->answers ? "resume it with the others' answers"
	    : h->keeper->order->detached
	    ? "nobody answered in time; ask the user to run b-token answer, and then try again"
	    : "for a key that is not attached here, use --park";

	if (h->trouble.reason)
		return fail(h->trouble.status, "not approved: %s", h->trouble.reason);
	return fail(STATUS_REFUSED, "it has %zu of the %" PRId64 " approval%s that it needs; %s",
	    t->names->n, tally_quorum(t), plural(tally_quorum(t)), cure);
}

/* All is judged again under the lock, since people are slow and others may have been quicker. */
static bool
settle(struct hearing *h)
{
	const struct state *state = &h->keeper->store.state;
	struct record *r = h->record;
	AUTO_BOOK struct book book = { .lock = -1 };

	if (!book_open(&book, state, r->arena))
		return false;

	struct tally t = count(h, r->arena, book.roll, &h->trouble);
	if (t.refuser) {
		json_set(r->json, "approval", approval_section(&t));
		if (book_admits(&book, r->json) && !book_settle(&book, r->json, &t))
			return false;
		return fail(STATUS_REFUSED, "%s said no, which is final", t.refuser);
	}
	if (signal_caught())
		return fail(STATUS_FAILED, "cancelled: never started");
	if (!book_admits(&book, r->json))
		return false;
	if (!tally_is_settled(&t) || h->doubtful || h->trouble.status == STATUS_ERROR)
		return fall_short(h, &t);
	if (!permit_would_stand(state, r) || !book_settle(&book, r->json, &t))
		return false;
	json_set(r->json, "approval", approval_section(&t));
	return true;
}

static bool
work(void *keeper, struct record *r)
{
	struct hearing h = { keeper, r, .desk = NO_DESK };
	const struct store *store = &h.keeper->store;
	const struct json *roll = roll_if_worth_asking(&h);
	bool ok = roll && request_make(store, r->arena, r->json, &h.request) &&
	    desk_lay(&store->state, &h.request, r->line.text, &h.desk) && gather(&h, roll) &&
	    settle(&h);

	desk_close(&h.desk);
	return ok;
}

/* Not if it is to ask a key: ssh-keygen would inherit this, and needs devices, agents and more. */
static void
give_up_files(const struct order *o, const struct state *state)
{
	AUTO_CLOSE int ledger = openat(state->fd, "ledger", O_PATH | O_CLOEXEC),
	               beside = o->park ? file_open_folder(o->park) : -1,
	               terminal = o->park ? open("/dev/tty", O_PATH | O_CLOEXEC) : -1;

	confine_writes((struct place[]){ { state->fd, MAY_EDIT }, { ledger, MAY_EDIT },
	                   { beside, MAY_EDIT }, { terminal, MAY_WRITE } },
	    4);
}

static int
run(struct keeper *k, struct str only_line)
{
	struct stage stage = { .step = STEP_TOKEN,
		.tool = k,
		.takes = takes,
		.work = work,
		.filter = { .only_line = only_line, .slow = true, .quiet = k->order->quiet } };

	return stage_open(&stage, &k->store.state) ? stage_run(&stage) : cli_failure();
}

int
filter_main(const struct order *o)
{
	struct keeper k = { .order = o };

	if (!store_open(&k.store))
		return cli_failure();
	if (o->park || o->detached)
		give_up_files(o, &k.store.state);
	return run(&k, (struct str){ 0 });
}

/* The file only says which request is meant. What runs is the record that never left. */
int
resume_main(const struct order *o)
{
	struct keeper k = { .order = o, .answers = o->operands + 1 };
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_DESK struct desk desk = NO_DESK;
	AUTO_BUF struct buf line = { 0 };
	struct request request;

	if (!store_open(&k.store))
		return cli_failure();
	give_up_files(o, &k.store.state);
	return request_load(&arena, AT_FDCWD, *o->operands, &request) &&
	        desk_open(&k.store.state, request.digest, &desk) && desk_read_line(&desk, &line)
	    ? run(&k, buf_str(&line))
	    : cli_failure();
}
