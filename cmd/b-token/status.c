/* What the roll holds, for auditors and for the operator. */
#include <inttypes.h>

#include "cmd/b-token/token.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/ledger.h"
#include "common/record/ending.h"

int
list_main(const struct order *o UNUSED)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf out = { 0 };
	const struct json *roll = roll_load(&arena), *approvers = json_get(roll, "approvers");

	for (size_t i = 0; i < json_count(approvers); i++) {
		const struct json *a = json_item(approvers, i);

		if (json_get(a, "revoked"))
			buf_printf(&out, "# revoked %s: ", json_text_at(a, "revoked"));
		buf_printf(&out, "%s %s\n", json_text_at(a, "key"), json_text_at(a, "name"));
	}
	return roll ? cli_print(buf_str(&out)) : cli_failure();
}

/* Answers to earlier requests may have been forgotten as expired, so all of those become void. */
static bool
accept_clock(const struct state *state, struct arena *arena)
{
	AUTO_BOOK struct book book = { .lock = -1 };
	struct json *notice = json_new(arena, JSON_OBJECT);

	if (!book_open(&book, state, arena))
		return false;

	const struct json *open = desks_list(state, arena, book.roll);
	for (size_t i = 0; i < open->n; i++) { /* some may be dated after now */
		const struct json *challenge = json_get(json_item(open, i), "challenge");
		struct json *use = json_set_new(json_get(book.roll, "used"),
		    json_text_at(challenge, "context.nonce"), JSON_OBJECT);

		json_set_text(use, "answer", "void");
		json_set(use, "expires", json_at(challenge, "decision.expires"));
	}
	json_set_text(notice, "was", timestamp(json_to_int(json_get(book.roll, "clock"), 0)).s);
	json_set_int(book.roll, "clock", time(NULL));
	json_set_text(book.roll, "floor", timestamp_now().s);
	return state_notice(book.state, "clock", notice) && book_save(&book);
}

static struct json *
report_of(const struct state *state, struct arena *arena, const struct json *roll)
{
	struct json *report = json_new(arena, JSON_OBJECT),
	            *requests = json_set_new(report, "requests", JSON_ARRAY);
	const struct json *open = desks_list(state, arena, roll);

	json_set(report, "approvers", json_get(roll, "approvers"));
	if (json_to_int(json_get(roll, "clock"), 0) > time(NULL))
		json_set_text(
		    report, "clock_was", timestamp(json_to_int(json_get(roll, "clock"), 0)).s);
	for (size_t i = 0; i < open->n; i++) {
		const struct json *document = json_item(open, i),
		                  *challenge = json_get(document, "challenge");
		struct json *item = json_push(requests, json_new(arena, JSON_OBJECT));

		json_set_text(item, "code", code_of(digest_of_json(challenge)).s);
		json_set(item, "request", json_get(challenge, "request"));
		json_set(item, "expires", json_at(challenge, "decision.expires"));
		json_set(item, "waiting", json_get(document, "waiting"));
		json_set(item, "path", json_get(document, "path"));
	}
	return report;
}

static void
put_line(struct buf *out, const char *text)
{
	text_escape(out, str(text));
	buf_putc(out, '\n');
}

static void
write_for_people(struct buf *out, struct arena *a, const struct json *report)
{
	const struct json *approvers = json_get(report, "approvers"),
	                  *requests = json_get(report, "requests");

	if (approvers->n == 0)
		buf_puts(
		    out, "No key is enrolled, so nothing can be approved; see b-token enroll.\n");
	for (size_t i = 0; i < approvers->n; i++) {
		const struct json *key = json_item(approvers, i);
		const char *handle = json_to_name(a, json_get(key, "handle"));

		put_line(out,
		    arena_printf(a, "%s %s: %s, %s", json_text_at(key, "id"),
		        json_text_at(key, "name"),
		        json_get(key, "counter") ? arena_printf(a, "counter %" PRId64,
		                                       json_to_int(json_get(key, "counter"), 0))
		                                 : "unused",
		        json_get(key, "revoked") ? "revoked"
		            : handle             ? handle
		                                 : "signs elsewhere"));
	}
	for (size_t i = 0; i < requests->n; i++) {
		const struct json *r = json_item(requests, i);

		put_line(out,
		    arena_printf(a, "%s %s: %s", json_text_at(r, "code"),
		        json_is_true(json_get(r, "waiting"))
		            ? "waiting"
		            : arena_printf(a, "parked until %s", json_text_at(r, "expires")),
		        request_title(a, json_get(r, "request"))));
	}
	if (json_get(report, "clock_was"))
		buf_printf(out, "The clock has been set back since %s.\n",
		    json_text_at(report, "clock_was"));
}

int
status_main(const struct order *o)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf out = { 0 };
	const struct json *roll;
	struct state state;

	if (!state_open(&state) || (o->accept_clock && !accept_clock(&state, &arena)) ||
	    !(roll = roll_load(&arena)))
		return cli_failure();
	if (o->json) {
		json_write(&out, report_of(&state, &arena, roll));
		buf_putc(&out, '\n');
	} else {
		write_for_people(&out, &arena, report_of(&state, &arena, roll));
	}
	return cli_print(buf_str(&out));
}
