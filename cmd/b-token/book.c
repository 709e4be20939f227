#include <errno.h>
#include <sys/file.h>

#include "cmd/b-token/token.h"
#include "common/base/clock.h"
#include "common/domain/sum.h"
#include "common/ledger/ledger.h"

enum {
	CLOCK_SLACK_SECONDS = 2 /* that a time daemon may step it back */
};

bool
book_open(struct book *b, const struct state *state, struct arena *arena)
{
	*b = (struct book){ state, state_dir(state, ROLL_DIR), NULL };
	return b->lock >= 0 &&
	    (flock(b->lock, LOCK_EX) == 0 || fail_errno("can't lock " ROLL_DIR)) &&
	    (b->roll = roll_load(arena));
}

void
book_close(struct book *b)
{
	close_fd(&b->lock);
}

static int64_t
mark_of(const struct book *b)
{
	return json_to_int(json_get(b->roll, "clock"), 0);
}

/* What has expired by the mark can never be admitted again, so it need not be remembered. */
bool
book_save(const struct book *b)
{
	struct json *used = json_get(b->roll, "used"),
	            *kept = json_set_new(b->roll, "used", JSON_OBJECT);
	AUTO_BUF struct buf text = { 0 };

	json_set_int(b->roll, "clock", max64(mark_of(b), time(NULL)));

	struct timestamp mark = timestamp(mark_of(b));
	for (size_t i = 0; i < used->n; i++)
		if (strcmp(json_text_at(json_item(used, i), "expires"), mark.s) >= 0)
			json_set(kept, used->members[i].key.p, json_item(used, i));
	sum_write(&text, json_copy(b->roll->arena, b->roll));
	return file_put(b->lock, ROLL_FILE, buf_str(&text), 0600, PUT_SYNC) ||
	    fail_errno("can't write %s/" ROLL_DIR "/" ROLL_FILE, b->state->path);
}

bool
book_admits(const struct book *b, const struct json *record)
{
	const char *made = json_text_at(record, "context.time"),
	           *floor = json_text_at(b->roll, "floor"),
	           *expires = json_text_at(record, "decision.expires");
	const char *answer = json_text_at(
	    json_get(json_get(b->roll, "used"), json_text_at(record, "context.nonce")), "answer");
	int64_t now = time(NULL), mark = mark_of(b);

	/* So that setting the clock back can't undo what is seen here. */
	if (now > mark && json_count(json_get(b->roll, "approvers")) && !book_save(b))
		return false;
	if (streq(answer, "no"))
		return fail(STATUS_REFUSED, "an approver has said no to it, which is final");
	if (streq(answer, "yes"))
		return fail(
		    STATUS_REFUSED, "its approval has been used; propose the request again");
	if (now + CLOCK_SLACK_SECONDS < mark)
		return fail(STATUS_REFUSED,
		    "the clock has been set back since %s; correct it, or if it is right now run "
		    "b-token "
		    "status --accept-clock",
		    timestamp(mark).s);
	if (answer || strcmp(timestamp(now + CLOCK_SLACK_SECONDS).s, made) < 0 ||
	    (floor && strcmp(made, floor) < 0))
		return fail(STATUS_REFUSED,
		    "the clock has been set back since it was proposed; propose it again");
	return strcmp(timestamp(max64(now, mark)).s, expires) <= 0 ||
	    fail(STATUS_REFUSED, "the permit expired at %s; propose the request again", expires);
}

struct tally
live_tally(struct arena *arena, const struct json *record, const struct json *roll)
{
	struct tally t = tally_new(arena, record, json_get(roll, "approvers"));

	t.live = true;
	return t;
}

struct json *
approval_section(const struct tally *t)
{
	struct json *section = json_new(t->assertions->arena, JSON_OBJECT);

	json_set_text(section, "answer", t->refuser ? "no" : "yes");
	json_set_digest(section, "challenge", t->challenge);
	json_set_text(section, "code", code_of(t->challenge).s);
	json_set_text(section, "time", timestamp_now().s);
	json_set(section, "assertions", t->assertions);
	return section;
}

/* The roll comes first, so that trouble with the ledger can't leave a no unheard. */
bool
book_settle(const struct book *b, const struct json *record, const struct tally *t)
{
	const char *nonce = json_text_at(record, "context.nonce");
	struct json *use = json_set_new(json_get(b->roll, "used"), nonce, JSON_OBJECT),
	            *notice = approval_section(t);

	json_set(use, "answer", json_get(notice, "answer"));
	json_set(use, "expires", json_at(record, "decision.expires"));
	for (size_t i = 0; i < t->assertions->n; i++) {
		const struct json *a = json_item(t->assertions, i);
		struct json *approver =
		    approver_find(json_get(b->roll, "approvers"), json_text_at(a, "key"));

		json_set_int(approver, "counter",
		    max64(json_to_int(json_get(approver, "counter"), 0),
		        json_to_int(json_get(a, "counter"), 0)));
	}
	json_set_text(notice, "nonce", nonce);
	return book_save(b) &&
	    (state_notice(b->state, "approval", notice) ||
	        fail_wrap(STATUS_ERROR, "the answer is spent, but could not be logged"));
}
