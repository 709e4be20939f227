#include "common/permit/permit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/dir.h"

/* Spent nonces are filed by the day of their request, and outlive the longest permit by a week. */
enum {
	DAY_LENGTH = sizeof("2026-01-01") - 1,
	KEEP_SECONDS = (30 + 7) * 24 * 3600,

	APPROVAL_FRESH_SECONDS = 10
};

/* Only b-token can have put that under the stamp. */
bool
permit_is_approved(const struct json *record)
{
	return streq(json_text_at(record, "approval.answer"), "yes");
}

bool
permit_check(const struct record *r)
{
	const char *verdict = json_text_at(r->json, "decision.verdict");
	const char *expires = json_text_at(r->json, "decision.expires");
	const char *rule = json_text_at(r->json, "decision.rule");
	const char *tightened = json_text_at(r->json, "decision.tightened.reason");
	bool escalated = streq(verdict, "escalate"),
	     lacking = escalated && !permit_is_approved(r->json);

	if (lacking && tightened)
		return fail(STATUS_REFUSED, "%s; that takes a person's approval, and there is none",
		    tightened);
	if (lacking)
		return fail(STATUS_REFUSED,
		    "%s%s%s asks for a person's approval, and there is none; see b-token(1)",
		    rule ? "rule \"" : "", rule ? rule : "the policy's default", rule ? "\"" : "");
	if ((!streq(verdict, "allow") && !streq(verdict, "sandbox") && !escalated) || !expires)
		return fail(STATUS_REFUSED, "the decision permits nothing");
	if (strcmp(timestamp_now().s, expires) > 0)
		return fail(
		    STATUS_REFUSED, "the permit expired at %s; propose the request again", expires);
	return true;
}

const struct json *
permit_witness(const struct record *r)
{
	const struct json *section = json_at(r->json, "decision.grant.ledger");

	return json_count(section) ? section : NULL;
}

/* Only b-ledger begin can have put a proof under the stamp, and it checked the cosignature. */
static bool
witnessed_if_needed(const struct record *r)
{
	return !permit_witness(r) || json_text_at(r->json, "attempt.proof") ||
	    fail(STATUS_REFUSED,
	        "the policy demands a witnessed attempt; put b-ledger begin before %s",
	        tool_name());
}

static void
forget_old_days(const struct state *state)
{
	AUTO_CLOSEDIR DIR *d = dir_open(state->fd, "spent");
	struct timestamp oldest = timestamp(time(NULL) - KEEP_SECONDS);

	for (const char *day; d && (day = dir_next(d));)
		if (strncmp(day, oldest.s, DAY_LENGTH) < 0)
			remove_tree(dirfd(d), day);
}

/* Whoever made the day's folder syncs its name too, but may be slower than we are, or dead. */
static bool
sync_days(const struct state *state)
{
	AUTO_CLOSE int days = openat(state->fd, "spent", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return days >= 0 && fsync(days) == 0 && fsync(state->fd) == 0;
}

/*
 * Only the name matters, and a link is cheaper than a file where one can be made. Where there is a
 * "mark" to link to, the folder's own name has been synced.
 */
static bool
make_mark(const struct state *state, int day, const char *nonce)
{
	if (linkat(day, "mark", day, nonce, 0) == 0)
		return true;
	if (errno == EEXIST || mknodat(day, nonce, S_IFREG | 0600, 0) < 0 || !sync_days(state))
		return false;
	unlinkat(day, "mark", 0);
	UNUSED int for_next_time = linkat(day, nonce, day, "mark", 0);
	return true;
}

bool
permit_stands(struct permit *p)
{
	return p->journal.fd < 0 ||
	    (journal_read(&p->journal) && journal_thawed(&p->journal) &&
	        (journal_epoch(&p->journal) == p->epoch ||
	            fail(STATUS_REFUSED,
	                "domain %s has been frozen since this was decided; propose it again",
	                p->journal.root)));
}

static bool
domain_agrees(struct permit *p, const struct state *state, const struct record *r)
{
	const struct json *then = json_at(r->json, "decision.domain");
	struct domain d;

	if (!then)
		return true;

	AUTO_CLOSE int domains = state_dir(state, "domains");
	if (domains < 0 || !domain_load(domains, r->arena, json_text_at(then, "name"), &d))
		return error_status() == STATUS_INVALID &&
		    fail(STATUS_REFUSED, "its domain has been removed");
	if (!streq(d.id, json_text_at(then, "id")))
		return fail(
		    STATUS_REFUSED, "domain %s has been made anew; propose it again", d.name);
	p->epoch = json_to_int(json_get(then, "epoch"), -1);
	if (!journal_open(&p->journal, domains, d.root) || !permit_stands(p))
		return false;

	termset gained = journal_labels(&p->journal, &d) &
	    terms_read(&label_terms, json_get(then, "void_under"));
	return !gained ||
	    fail(STATUS_REFUSED,
	        "domain %s has been labelled %s since this was decided; propose it again", d.name,
	        terms_show(r->arena, &label_terms, gained));
}

/* A runner that has confined itself can't read the file, and takes b-token's word if that is fresh.
 */
static bool
policy_stands(const struct record *r, bool confined)
{
	const char *path = json_to_name(r->arena, json_at(r->json, "decision.policy.path")),
	           *approved = json_text_at(r->json, "approval.time");
	AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
	struct digest d;
	struct stat st;

	if (!path ||
	    (confined && fd < 0 && errno == EACCES && approved &&
	        strcmp(timestamp(time(NULL) - APPROVAL_FRESH_SECONDS).s, approved) <= 0))
		return true;
	if (fd < 0 || fstat(fd, &st) < 0 || !S_ISREG(st.st_mode) ||
	    !digest_copy(fd, -1, &(int64_t){ st.st_size }, &d))
		return fail(STATUS_REFUSED,
		    "an approval needs its policy read again, and %s can't be; keep it in a file, "
		    "and propose the request again",
		    path);
	return streq(digest_hex(d).s, json_text_at(r->json, "decision.policy.sha256")) ||
	    fail(STATUS_REFUSED,
	        "the policy %s has changed since this was decided; propose it again", path);
}

bool
permit_would_stand(const struct state *state, const struct record *r)
{
	AUTO_PERMIT struct permit p = PERMIT_UNSPENT;

	return policy_stands(r, false) && domain_agrees(&p, state, r);
}

bool
permit_spend(struct permit *p, const struct state *state, const struct record *r)
{
	const char *nonce = json_text_at(r->json, "context.nonce");
	char path[sizeof("spent/") + DAY_LENGTH];

	if (!permit_check(r) || !witnessed_if_needed(r) ||
	    (permit_is_approved(r->json) && !policy_stands(r, p->confined)) ||
	    !domain_agrees(p, state, r))
		return false;
	snprintf(
	    path, sizeof(path), "spent/%.*s", DAY_LENGTH, json_text_at(r->json, "context.time"));
	if (faccessat(state->fd, path, F_OK, 0) < 0)
		forget_old_days(state);
	if ((p->spent = state_dir(state, path)) < 0)
		return false;
	if (make_mark(state, p->spent, nonce))
		return true;
	return errno == EEXIST
	    ? fail(STATUS_REFUSED,
	          "the permit is spent: it is good for one run; propose the request again")
	    : fail_errno("can't spend the permit in %s/%s", state->path, path);
}

bool
permit_sync(const struct permit *p)
{
	return fsync(p->spent) == 0 || fail_errno("can't record that the permit is spent");
}

void
permit_close(struct permit *p)
{
	close_fd(&p->spent);
	journal_close(&p->journal);
}
