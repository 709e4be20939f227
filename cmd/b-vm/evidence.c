/*
 * From what a hostile guest says of a run to what may be signed. Only known members of a plain
 * shape are taken, and each is listed in run.vm.guest_reported.
 */
#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/b-vm/vm.h"
#include "common/base/text.h"

enum {
	PLAIN_DEPTH = 2,
	PLAIN_MEMBERS = 24,
	PLAIN_TEXT = 128
};

static struct json *
read_said(const struct run *run)
{
	AUTO_BUF struct buf text = { 0 };
	struct stat st;

	if (fstat(run->cell.order, &st) < 0 || st.st_size > FRAME_MAX ||
	    !pread_exact(run->cell.order, buf_room(&text, FRAME_MAX), (size_t)st.st_size, 0))
		return NULL;
	return json_parse(run->record->arena, bytes(text.p, (size_t)st.st_size));
}

static bool
is_plain_text(struct str text)
{
	for (size_t i = 0; i < text.n; i++)
		if (text.p[i] < ' ' || text.p[i] > '~')
			return false;
	return text.n <= PLAIN_TEXT;
}

/* A count, a short line of ASCII, or a few of those under names. */
static bool
is_plain(const struct json *value, int depth)
{
	if (json_is(value, JSON_STRING))
		return is_plain_text(value->string);
	if (!json_is(value, JSON_OBJECT))
		return json_to_int(value, -1) >= 0;
	for (size_t i = 0; depth > 0 && i < value->n; i++)
		if (!is_plain_text(value->members[i].key) ||
		    !is_plain(json_item(value, i), depth - 1))
			return false;
	return depth > 0 && value->n <= PLAIN_MEMBERS;
}

static struct json *
choose(struct arena *arena, const struct json *said, const char *const *names, int depth)
{
	struct json *chosen = json_new(arena, JSON_OBJECT);

	for (; *names; names++)
		if (is_plain(json_get(said, *names), depth))
			json_set(chosen, *names, json_get(said, *names));
	return chosen;
}

static void
mark(const struct run *run, const char *member)
{
	json_push_text(json_at(run->section, "vm.guest_reported"), member);
}

static bool
take_failure(struct run *run, const struct json *said)
{
	const char *reason = json_to_name(run->record->arena, json_get(said, "reason"));
	enum status status = STATUS_ERROR;

	status_parse(json_text_at(said, "status"), &status);
	for (enum wall wall = 0; status == STATUS_UNSEALED && wall < WALL_COUNT; wall++) {
		if (streq(json_text_at(said, "wall"), wall_names[wall])) {
			run_lacks(run, wall);
			mark(run, "wall");
		}
	}

	struct str shown = utf8_clip(str(reason ? reason : "nothing that can be read"), 400);
	return fail(status == STATUS_INVALID || status == STATUS_UNSEALED ? status : STATUS_ERROR,
	    "the guest says: %.*s", (int)shown.n, shown.p);
}

/* What the guest's init saw for itself is, to the host, only a report. */
static bool
take_isolation(struct run *run, const struct json *said)
{
	static const char *const names[] = { "seccomp", "landlock", "layer", "host_uid", "limits",
		NULL };
	const struct grant *g = &run->cell.grant;
	struct json *isolation = choose(run->record->arena, said, names, PLAIN_DEPTH),
	            *walls = json_set_new(isolation, "walls", JSON_OBJECT);
	bool has_filter = streq(json_text_at(isolation, "seccomp.sha256"),
	                      digest_hex(digest_of(filter_of(g))).s) &&
	    streq(json_text_at(isolation, "seccomp.profile"), g->compat ? "compat" : "strict");

	for (enum wall wall = 0; wall < WALL_COUNT; wall++) {
		const char *state =
		    json_to_text(json_get(json_get(said, "walls"), wall_names[wall]));
		bool stands = (streq(state, "observed") || streq(state, "reported")) &&
		    (wall != WALL_SECCOMP || has_filter);

		if (!stands && !is_waived(g, wall))
			return fail(STATUS_UNSEALED,
			           "the guest did not report the %s wall as granted",
			           wall_names[wall]) ||
			    run_lacks(run, wall);
		json_set_text(walls, wall_names[wall], is_waived(g, wall) ? "waived" : "reported");
	}
	json_set(run->section, "isolation", isolation);
	mark(run, "isolation");
	return true;
}

/* The guest's /usr and /etc are under the root's digest. */
static void
take_system(struct run *run, const struct json *said)
{
	static const char *const names[] = { "arch", "kernel", "os", "packages", NULL };
	struct json *shared;

	run->system = choose(run->record->arena, said, names, 1);
	shared = json_set_new(run->system, "shared", JSON_ARRAY);
	if (run->cell.grant.proc)
		json_push_text(shared, "/proc");
	json_push_text(shared, "/sys/devices/system/cpu");
}

/* A bare name that the host lacks may be found on the guest's PATH, and nowhere else. */
static void
take_path(struct grant *g, struct arena *arena, const char *said)
{
	struct str rest = str(CELL_PATH ":"), dir;

	while (!strchr(g->exe, '/') && !g->image[0] && str_cut(&rest, ':', &dir))
		if (streq(said, arena_printf(arena, "%.*s/%s", (int)dir.n, dir.p, g->exe)))
			g->exe = said;
}

bool
evidence_before(struct run *run)
{
	struct arena *arena = run->record->arena;
	const struct json *said = read_said(run);
	int64_t cause = json_to_int(json_get(said, "errno"), 0);

	if (!said || json_get(said, "status"))
		return take_failure(run, said);
	if (!take_isolation(run, json_get(said, "isolation")))
		return false;
	take_system(run, json_get(said, "system"));
	take_path(&run->cell.grant, arena, json_to_name(arena, json_get(said, "path")));
	if (*run->cell.grant.exe != '/' || !digest_parse(json_text_at(said, "exe"), &run->exe))
		run->exe_errno = cause > 0 && cause < 256 ? (int)cause : ENOENT;
	mark(run, "started");
	mark(run, "end");
	if (!run->exe_errno) {
		mark(run, "exe");
		mark(run, "system");
	}
	return true;
}

void
evidence_after(struct run *run)
{
	static const char *const counts[] = { "cpu_ms", "memory", "processes", "descriptors",
		"file_size", "disk", NULL };
	static const char *const limits[] = { "timeout", "cpu", "memory", "processes", "file_size",
		"disk" };
	const struct json *said = read_said(run);
	struct relay *relay = &run->relay;
	struct json *usage = json_set_new(run->section, "usage", JSON_OBJECT);

	for (const char *const *name = counts; *name; name++)
		if (json_to_int(json_get(json_get(said, "usage"), *name), -1) >= 0)
			json_set(usage, *name, json_get(json_get(said, "usage"), *name));
	for (size_t i = 0; i < LEN(limits); i++) {
		if (streq(json_text_at(said, "limit"), limits[i])) {
			json_set_text(run->section, "limit", run->meter.exceeded = limits[i]);
			mark(run, "limit");
		}
	}
	if (json_is_true(json_get(said, "timed_out")))
		relay->end.kind = REPORT_TIMED_OUT;
	else if (relay->cancelled_by && json_is_true(json_get(said, "cancelled")))
		relay->end.kind = REPORT_CANCELLED;
	relay->taken = max64(json_to_int(json_get(said, "taken"), 0), 0);
	if (run->input.stored.n || relay->captures[STDIN_FILENO].bytes)
		mark(run, "stdin.unread");
	mark(run, "usage");
	mark(run, WIFEXITED(relay->end.value) ? "exit" : "signal");
}
