#include "common/record/permit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/dir.h"

/* Spent nonces are filed by the day of their request, and outlive the longest permit by a week. */
enum {
	DAY_LENGTH = sizeof("2026-01-01") - 1,
	KEEP_SECONDS = (30 + 7) * 24 * 3600
};

bool
permit_check(const struct record *r)
{
	const char *verdict = json_text_at(r->json, "decision.verdict");
	const char *expires = json_text_at(r->json, "decision.expires");
	const char *rule = json_text_at(r->json, "decision.rule");

	if (streq(verdict, "escalate"))
		return fail(STATUS_REFUSED,
		    "%s%s%s asks for a person's approval, and there is none", rule ? "rule \"" : "",
		    rule ? rule : "the policy's default", rule ? "\"" : "");
	if ((!streq(verdict, "allow") && !streq(verdict, "sandbox")) || !expires)
		return fail(STATUS_REFUSED, "the decision permits nothing");
	if (strcmp(timestamp_now().s, expires) > 0)
		return fail(
		    STATUS_REFUSED, "the permit expired at %s; propose the request again", expires);
	return true;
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

/* Only the name matters, and a link is cheaper than a file where one can be made. */
static bool
make_mark(int day, const char *nonce)
{
	if (linkat(day, "mark", day, nonce, 0) == 0)
		return true;
	if (errno == EEXIST || mknodat(day, nonce, S_IFREG | 0600, 0) < 0)
		return false;
	unlinkat(day, "mark", 0);
	UNUSED int for_next_time = linkat(day, nonce, day, "mark", 0);
	return true;
}

int
permit_spend(const struct state *state, const struct record *r)
{
	const char *nonce = json_text_at(r->json, "context.nonce");
	char path[sizeof("spent/") + DAY_LENGTH];

	if (!permit_check(r))
		return -1;
	snprintf(
	    path, sizeof(path), "spent/%.*s", DAY_LENGTH, json_text_at(r->json, "context.time"));
	if (faccessat(state->fd, path, F_OK, 0) < 0)
		forget_old_days(state);

	AUTO_CLOSE int day = state_dir(state, path);
	if (day < 0)
		return -1;
	if (make_mark(day, nonce))
		return take_fd(&day);
	if (errno == EEXIST)
		error_set(STATUS_REFUSED,
		    "the permit is spent: it is good for one run; propose the request again");
	else
		error_set_errno("can't spend the permit in %s/%s", state->path, path);
	return -1;
}

bool
permit_sync(int spent)
{
	return fsync(spent) == 0 || fail_errno("can't record that the permit is spent");
}
