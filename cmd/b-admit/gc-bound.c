/*
 * When to trim unasked. What the last trim left, and the tally of what has been added since, make
 * an estimate that costs a few system calls.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/statvfs.h>

#include "cmd/b-admit/gc-trim.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/store/usage.h"

#define BOUND "store/bound"
#define HELD "store/held"
#define DEFAULT_BOUND (20 * GiB)

enum {
	TIDY_SECONDS = 24 * 3600,
	NUMBER_SIZE = 24
};

/* -1 if there is none. */
static int64_t
number_get(const struct store *s, const char *path)
{
	char text[NUMBER_SIZE];
	int64_t n;

	return store_get_note(s->state.fd, path, text, sizeof(text)) && text_to_int(str(text), &n)
	    ? n
	    : -1;
}

static void
number_put(const struct store *s, const char *path, int64_t n)
{
	char text[NUMBER_SIZE];

	snprintf(text, sizeof(text), "%" PRId64, n);
	store_put_note(s, s->state.fd, path, text);
}

static int64_t
default_bound(const struct store *s)
{
	struct statvfs fs;

	return fstatvfs(s->blobs, &fs) == 0 && fs.f_blocks > 0
	    ? min64(DEFAULT_BOUND, (int64_t)(fs.f_blocks / 4 * fs.f_frsize))
	    : DEFAULT_BOUND;
}

int64_t
bound_in_force(const struct store *s)
{
	int64_t bound = number_get(s, BOUND);

	return bound > 0 ? bound : default_bound(s);
}

void
bound_note_held(const struct store *s, int64_t held)
{
	number_put(s, HELD, held);
}

/* A store that was never measured may hold anything. */
int64_t
bound_estimate(const struct store *s)
{
	int64_t held = number_get(s, HELD);

	return (held < 0 ? JSON_INT_MAX : held) + tally_read(s);
}

static int64_t
seconds_since_trim(const struct store *s)
{
	struct stat st;

	return fstatat(s->state.fd, HELD, &st, AT_SYMLINK_NOFOLLOW) == 0 ? time(NULL) - st.st_mtime
	                                                                 : INT64_MAX;
}

void
bound_enforce(const struct snapshots *snapshots, int64_t bound)
{
	const struct store *s = snapshots->store;
	int64_t added = tally_read(s), age = seconds_since_trim(s);

	bound = bound ? bound : default_bound(s);
	if (number_get(s, BOUND) != bound)
		number_put(s, BOUND, bound);

	/* What the last trim had to spare is not looked at again at once. */
	bool over = bound_estimate(s) > bound && (added > bound / 16 || age > GRACE_SECONDS);
	if ((!over && age < TIDY_SECONDS) || signal_caught())
		return;

	/* Where admissions always overlap, they must at last wait, or there is never a gap. */
	struct trim t = { .snapshots = snapshots,
		.bound = bound,
		.target = bound / 4 * 3,
		.grace = GRACE_SECONDS,
		.wait = added > bound,
		.only_leftovers = !over };
	if (!trim_run(&t) && !signal_caught())
		say("can't trim the store: %s", error_text());
}
