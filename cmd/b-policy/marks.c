/*
 * High-water marks. One is found by the name that was signed, never by a file's name or by a key,
 * so neither renaming an old policy nor changing keys brings it back.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#include "cmd/b-policy/signed.h"
#include "common/base/dir.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/ledger/ledger.h"

struct high_water {
	const char *subject, *name;
	int64_t serial; /* 0 if there is none */
	struct digest sha256;
};

int
policy_state_lock(struct state *state)
{
	AUTO_CLOSE int dir = state_open(state) ? state_dir(state, POLICY_STATE) : -1;

	while (dir >= 0 && flock(dir, LOCK_EX) < 0) {
		if (errno != EINTR) {
			error_set_errno("can't lock %s/" POLICY_STATE, state->path);
			return -1;
		}
	}
	return take_fd(&dir);
}

static const char *
marks_dir(struct arena *arena)
{
	char state[PATH_MAX];

	return state_locate(state) ? arena_printf(arena, "%s/" MARKS_STATE, state) : NULL;
}

static const char *
mark_file(struct arena *arena, const struct subject *subject, const char *name)
{
	return arena_printf(arena, "%s-%s", subject->word, digest_hex(digest_of(str(name))).s);
}

static bool
mark_read(struct arena *arena, const char *file, struct high_water *m)
{
	const char *dir = marks_dir(arena),
	           *path = dir ? arena_printf(arena, "%s/%s", dir, file) : NULL;
	AUTO_BUF struct buf text = { 0 };

	*m = (struct high_water){ 0 };
	if (!path)
		return false;
	if (!file_read(AT_FDCWD, path, SIGNED_FILE_MAX, &text))
		return errno == ENOENT || fail_errno("%s", path);

	const struct json *json = json_parse(arena, buf_str(&text));
	m->subject = json_text_at(json, "subject");
	m->name = json_text_at(json, "name");
	m->serial = json_to_int(json_get(json, "serial"), 0);
	return (m->subject && m->name && m->serial > 0 &&
	           digest_parse(json_text_at(json, "sha256"), &m->sha256)) ||
	    fail(STATUS_UNSEALED,
	        "%s is damaged, so what is older can't be told; remove it, and use the newest "
	        "policy first",
	        path);
}

int64_t
mark_serial(struct arena *arena, const struct subject *subject, const char *name)
{
	struct high_water m;

	return mark_read(arena, mark_file(arena, subject, name), &m) ? m.serial : 0;
}

static bool
reaches_mark(struct arena *arena, const struct statement *s, bool *is_newer)
{
	struct high_water m;

	if (!mark_read(arena, mark_file(arena, s->subject, s->name), &m))
		return false;
	*is_newer = s->serial > m.serial;
	if (s->serial < m.serial)
		return fail(STATUS_REFUSED,
		    "%s: serial %" PRId64 " is older than %" PRId64 ", which this host has "
		    "accepted for \"%s\"; use that one, or sign this one again (with --name, if "
		    "they are different policies)",
		    s->path, s->serial, m.serial, s->name);
	return *is_newer || digest_eq(s->sha256, m.sha256) ||
	    fail(STATUS_REFUSED,
	        "%s: this host has accepted another %s as serial %" PRId64 " of \"%s\"; sign "
	        "this one again",
	        s->path, s->subject->word, s->serial, s->name);
}

/* The notice comes first: after a crash between the two it is repeated, and not missing. */
static bool
raise_mark(struct arena *arena, const struct state *state, const struct statement *s)
{
	AUTO_CLOSE int dir = state_dir(state, MARKS_STATE);
	struct json *mark = statement_describe(arena, s);
	AUTO_BUF struct buf text = { 0 };

	json_set_text(mark, "subject", s->subject->word);
	json_set_digest(mark, "sha256", s->sha256);
	json_write(&text, mark);
	buf_putc(&text, '\n');
	return dir >= 0 &&
	    state_notice(state, arena_printf(arena, "%s-accepted", s->subject->word), mark) &&
	    (file_put(dir, mark_file(arena, s->subject, s->name), buf_str(&text), 0600, PUT_SYNC) ||
	        fail_errno("%s/" MARKS_STATE, state->path));
}

bool
mark_admits(struct arena *arena, const struct statement *s, bool raise)
{
	struct state state = { .fd = -1 };
	bool is_newer;

	if (!reaches_mark(arena, s, &is_newer))
		return false;
	if (!is_newer || !raise)
		return true;

	AUTO_CLOSE int lock = policy_state_lock(&state);
	bool ok = lock >= 0 && reaches_mark(arena, s, &is_newer) &&
	    (!is_newer || raise_mark(arena, &state, s));
	close_fd(&state.fd);
	return ok;
}

void
marks_describe(struct buf *out, struct arena *arena)
{
	const char *dir = marks_dir(arena);
	AUTO_CLOSEDIR DIR *d = dir ? dir_open(AT_FDCWD, dir) : NULL;
	struct json *sorted = json_new(arena, JSON_OBJECT);
	struct high_water m;

	for (const char *file; d && (file = dir_next(d));) {
		if (*file == '.')
			continue;
		if (!mark_read(arena, file, &m))
			say("%s", error_text());
		else if (m.serial)
			json_set_int(
			    sorted, arena_printf(arena, "%s \"%s\"", m.subject, m.name), m.serial);
	}
	for (size_t i = 0; i < sorted->n; i++) {
		text_escape(out, sorted->members[i].key);
		buf_printf(out, ": nothing older than serial %" PRId64 "\n",
		    json_to_int(json_item(sorted, i), 0));
	}
}
