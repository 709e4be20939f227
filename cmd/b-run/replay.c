/* What must match, and the report of what did. */
#include "cmd/b-run/replay.h"

#include <inttypes.h>
#include <strings.h>
#include <sys/stat.h>

#include "cmd/b-run/run.h"
#include "common/base/dir.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/json/words.h"

#define DEFAULT_MATCH "exit,streams,outputs"

enum {
	DIFFERENCES_SHOWN = 20,
	VALUE_SHOWN = 200
};

/* In the order of the report. A minor one is left out of the text while it is the same. */
static const struct item {
	const char *name, *group;
	bool minor, matchable, files;
} items[] = {
	{ "exit", NULL, .matchable = true },
	{ "stdout", "streams", .matchable = true },
	{ "stderr", "streams", .matchable = true },
	{ "outputs", NULL, .matchable = true, .files = true },
	{ "changes", NULL, .minor = true, .matchable = true, .files = true },
	{ "inputs", NULL, .minor = true, .matchable = true },
	{ "stdin", NULL, .minor = true, .matchable = true },
	{ "grants", NULL, .matchable = true },
	{ "export", NULL, .minor = true },
	{ "policy", NULL, .minor = true },
	{ "system", NULL, .matchable = true },
};

static bool
names(const char *word, const char *name)
{
	return name && strcasecmp(word, name) == 0;
}

static bool
match_word(struct json *match, const char *word)
{
	bool known = false;

	for (const struct item *i = items; i < items + LEN(items); i++) {
		if (!i->matchable ||
		    !(names(word, i->name) || names(word, i->group) || names(word, "all")))
			continue;
		known = true;
		if (!json_has_text(match, i->name))
			json_push_text(match, i->name);
	}
	return known ||
	    fail(STATUS_INVALID,
	        "--match: \"%.40s\" is not exit, stdout, stderr, streams, outputs, changes, "
	        "inputs, stdin, grants, system or all",
	        word);
}

bool
replay_match(struct replay *r, const char *list)
{
	struct arena *arena = r->match->arena;
	struct str rest = str(arena_printf(arena, "%s,", list)), word;

	while (str_cut(&rest, ',', &word))
		if (!match_word(r->match, arena_str(arena, text_trim(word))))
			return false;
	return true;
}

static bool
spares_original(const struct replay *r, const char *flag, const char *file)
{
	struct stat a, b;

	return !file || stat(r->original.path, &a) < 0 || lstat(file, &b) < 0 ||
	    !same_file(&a, &b) ||
	    fail(STATUS_INVALID, "%s %s would replace what is replayed; name another file", flag,
	        file);
}

/* Otherwise a command that waits for a terminal would seem to hang. */
static void
warn_of_stdin(const struct original *o)
{
	const struct json *input = json_at(o->record, "run.stdin");
	int64_t size = json_to_int(json_get(input, "bytes"), 0);

	if (size > 0 && !json_at(o->record, "request.stdin") &&
	    !original_has(o, json_text_at(input, "sha256"), REPLAY_BLOB_MAX))
		say("the original's %" PRId64 " byte%s of standard input can't be had (%s), so "
		    "yours is read",
		    size, plural(size),
		    json_get(input, "cut") ? "it was over cell.stream_size" : error_text());
}

bool
replay_begin(struct replay *r, struct arena *arena, const char *receipt_file)
{
	if (!receipt_can_be_saved("--report", r->report) ||
	    !spares_original(r, "--report", r->report) || !spares_original(r, "-o", receipt_file))
		return false;
	if (!original_open(&r->original, arena))
		return fail_wrap(error_status(), "--replay");
	warn_of_stdin(&r->original);
	return true;
}

bool
replay_ran(const struct json *record)
{
	const char *status = json_text_at(record, "status"), *end = json_text_at(record, "run.end");

	return (streq(status, "ok") || streq(status, "failed")) && end && !signal_caught() &&
	    !streq(end, "unstarted") && !streq(end, "cancelled");
}

static const char *
shown_content(struct arena *arena, const struct json *value)
{
	const char *type = json_text_at(value, "type"), *sha256 = json_text_at(value, "sha256");
	int64_t size = json_to_int(json_get(value, "bytes"), 0);

	if (streq(type, "d") || streq(type, "-"))
		return *type == 'd' ? "a directory" : "deleted";
	return arena_printf(arena, "%s%" PRId64 " byte%s (%.12s)",
	    streq(type, "l")       ? "a link of "
	        : streq(type, "x") ? "executable, "
	                           : "",
	    size, plural(size), sha256 ? sha256 : "?");
}

static const char *
shown(struct arena *arena, const struct json *value, bool is_content)
{
	AUTO_BUF struct buf text = { 0 };
	struct digest d;

	if (json_is(value, JSON_NULL))
		return "none";
	if (is_content)
		return shown_content(arena, value);
	if (digest_parse(json_to_text(value), &d))
		return arena_printf(arena, "%.12s", value->string.p);
	if (json_to_text(value))
		buf_put(&text, value->string);
	else
		json_write(&text, value);
	return arena_printf(
	    arena, "%.*s%s", VALUE_SHOWN, buf_cstr(&text), text.n > VALUE_SHOWN ? "..." : "");
}

/* say() keeps what a receipt says from steering the terminal. */
static void
tell_item(struct arena *a, const struct item *kind, const struct json *item)
{
	const struct json *list = json_get(item, "differences");
	const char *note = json_text_at(item, "note");
	int64_t count = json_to_int(json_get(item, "count"), 0);
	bool is_content = kind->files || kind->group;

	say("%s: %s%s%s", kind->name, json_text_at(item, "result"), note ? "; " : "",
	    note ? note : "");
	for (size_t i = 0; i < json_count(list) && (i < DIFFERENCES_SHOWN || !kind->files); i++) {
		const struct json *d = json_item(list, i);

		say("  %s: was %s, is %s", json_to_name(a, json_get(d, "name")),
		    shown(a, json_get(d, "original"), is_content),
		    shown(a, json_get(d, "replay"), is_content));
		count--;
	}
	if (count > 0)
		say("  and %" PRId64 " more", count);
}

static bool
is_same(const struct json *item)
{
	return streq(json_text_at(item, "result"), "same");
}

static void
tell(const struct replay *r, const struct comparison *c, bool quiet)
{
	bool twins = json_get(c->items, "changes") == json_get(c->items, "outputs");

	for (const struct item *i = items; i < items + LEN(items); i++) {
		const struct json *item = json_get(c->items, i->name);
		bool needed = json_has_text(r->match, i->name);
		bool told = twins && streq(i->name, "changes");
		bool doubted = streq(i->name, "stdin") && json_at(c->now, "context.replay.salt");

		if (quiet ? needed && !is_same(item)
		          : needed || doubted || !i->minor || (!is_same(item) && !told))
			tell_item(c->arena, i, item);
	}
}

static bool
save_report(const struct replay *r, const struct comparison *c, bool reproduced)
{
	struct json *report = json_new(c->arena, JSON_OBJECT);
	AUTO_BUF struct buf line = { 0 };

	json_set_digest(report, "original", r->original.digest);
	json_set_text(report, "replay", json_text_at(c->now, "verified.receipt"));
	json_set(report, "match", r->match);
	json_set_bool(report, "reproduced", reproduced);
	json_set(report, "items", c->items);
	json_write(&line, report);
	buf_putc(&line, '\n');
	return receipt_save(c->arena, r->report, buf_str(&line)) ||
	    fail_wrap(STATUS_ERROR, "can't save the report");
}

int
replay_judge(struct replay *r, struct arena *arena, const struct json *record, bool quiet)
{
	struct comparison c = { arena, &r->original, r->original.record, record,
		json_new(arena, JSON_OBJECT) };
	struct json *failed = json_new(arena, JSON_ARRAY);
	struct hex digest = digest_hex(r->original.digest);

	if (!streq(json_text_at(record, "context.replay.receipt"), digest.s)) {
		say("%s changed while it was being replayed", r->original.path);
		return EXIT_TROUBLE;
	}
	if (r->match->n == 0)
		replay_match(r, DEFAULT_MATCH);
	compare_results(&c);
	compare_conditions(&c);
	for (size_t i = 0; i < r->match->n; i++)
		if (!is_same(json_get(c.items, json_to_text(json_item(r->match, i)))))
			json_push(failed, json_item(r->match, i));
	tell(r, &c, quiet);
	if (failed->n || !quiet)
		say("%s %s of receipt %.16s", failed->n ? "did not reproduce" : "reproduced",
		    comma_words(arena, failed->n ? failed : r->match, ""), digest.s);
	if (r->report && !save_report(r, &c, failed->n == 0)) {
		say("%s", error_text());
		return EXIT_TROUBLE;
	}
	return failed->n > 0;
}
