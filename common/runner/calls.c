/* From what the broker wrote to run.egress. It is read the same way whether the broker lived or
 * not. */
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/authority/terms.h"
#include "common/egress/calls.h"
#include "common/egress/link.h"
#include "common/record/lines.h"
#include "common/runner/egress.h"

enum {
	CALLS_LISTED = 100,
	WORDS_LISTED = 16,
	HOSTS_LISTED = 1000,
	IDS_MOST = 1 << 20
};

struct tally {
	struct arena *arena;
	struct json *egress, *hosts; /* the second by name, until it is done */
	struct chain chain;
	struct tripwire *tripwire;
	unsigned char *logged; /* a bit for each id */
	int log, trouble;      /* errno, if that could not be written */
	struct hasher hasher;
	int64_t size;
	termset labels;
	bool hosts_cut, broken;
};

static void
add_to(struct json *object, const char *key, int64_t more)
{
	json_set_int(object, key, json_to_int(json_get(object, key), 0) + more);
}

static void
count_host(struct tally *t, const struct json *call)
{
	AUTO_BUF struct buf name = { 0 };

	buf_printf(&name, "%s:%d", json_text_at(call, "host"),
	    (int)json_to_int(json_get(call, "port"), 0));

	struct json *host = json_get(t->hosts, buf_cstr(&name));
	if (!host && (t->hosts_cut |= t->hosts->n == HOSTS_LISTED))
		return;
	if (!host) {
		host = json_set_new(t->hosts, arena_str(t->arena, buf_str(&name)), JSON_OBJECT);
		json_set_text(host, "host", buf_cstr(&name));
	}
	add_to(host, "calls", 1);
	add_to(host, "sent", json_to_int(json_at(call, "sent.bytes"), 0));
	add_to(host, "received", json_to_int(json_at(call, "received.bytes"), 0));
}

static void
list_once(struct tally *t, const char *key, const char *text)
{
	struct json *list = json_get(t->egress, key);

	if (text && json_count(list) < WORDS_LISTED && !json_has_text(list, text))
		json_push_text(list ? list : json_set_new(t->egress, key, JSON_ARRAY), text);
}

/* What the program can't tell its user, since all that it saw was a status. */
static void
count_trouble(struct tally *t, const struct json *call)
{
	const char *outcome = json_text_at(call, "outcome"),
	           *unswapped = json_text_at(call, "unswapped");

	if (streq(outcome, "refused")) {
		add_to(t->egress, "refused", 1);
		list_once(t, "refusals", call_in_words(call->arena, call));
	}
	if (streq(outcome, "failed")) {
		add_to(t->egress, "failed", 1);
		if (!json_get(call, "status") &&
		    !strstr(call_in_words(call->arena, call), RUN_ENDED))
			list_once(t, "notices", call_in_words(call->arena, call));
	}
	if (unswapped)
		list_once(t, "notices",
		    arena_printf(call->arena,
		        "the placeholder of %s went as it is, being in no header for credentials; "
		        "see b-secret add --in",
		        unswapped));
	for (size_t i = 0; streq(outcome, "allowed") && i < json_count(json_get(call, "secrets"));
	     i++)
		list_once(t, "secrets", json_to_text(json_item(json_get(call, "secrets"), i)));
}

static void
count_model(struct tally *t, const struct json *model)
{
	struct json *sum = json_get(t->egress, "models");

	sum = sum ? sum : json_set_new(t->egress, "models", JSON_OBJECT);
	add_to(sum, streq(json_text_at(model, "back_end"), "local") ? "local" : "cloud", 1);
	add_to(sum, "input_tokens", json_to_int(json_get(model, "input_tokens"), 0));
	add_to(sum, "output_tokens", json_to_int(json_get(model, "output_tokens"), 0));
}

static void
keep(struct tally *t, const struct json *call)
{
	AUTO_BUF struct buf line = { 0 };

	json_write(&line, call);
	if (t->chain.count <= CALLS_LISTED)
		json_push(json_get(t->egress, "list"), json_parse(t->arena, buf_str(&line)));
	count_trouble(t, call);
	if (json_text_at(call, "host") && json_get(call, "sought"))
		count_host(t, call);
	if (json_get(call, "model") && json_text_at(call, "address"))
		count_model(t, json_get(call, "model"));
	buf_putc(&line, '\n');
	hash_add(&t->hasher, buf_str(&line));
	t->size += (int64_t)line.n;
	if (!t->trouble && !write_all(t->log, buf_str(&line)))
		t->trouble = errno;
}

static size_t
id_of(const struct json *call)
{
	return (size_t)json_to_int(json_get(call, "id"), 0) % IDS_MOST;
}

/* After a torn line, the calls that were open are lost. */
static void
take_call(struct tally *t, struct json *call)
{
	if ((t->broken |= !chain_follow(&t->chain, call)))
		return;
	t->logged[id_of(call) / 8] |= (unsigned char)(1 << id_of(call) % 8);
	keep(t, call);
}

static void
take_note(struct tally *t, struct json *note)
{
	struct json *call = json_get(note, "open"), *revealed = json_get(t->egress, "revealed");
	const char *name = json_text_at(note, "revealed"),
	           *canary = json_to_name(t->arena, json_get(note, "canary"));
	AUTO_BUF struct buf unused = { 0 };

	t->labels |= terms_read(&label_terms, json_get(note, "labels"));
	if (name && !json_has_text(revealed, name))
		json_push_text(
		    revealed ? revealed : json_set_new(t->egress, "revealed", JSON_ARRAY), name);
	if (canary && !t->tripwire->canary) {
		t->tripwire->canary = arena_str(t->arena, str(canary));
		t->tripwire->where = "a call to the broker";
	}
	if (json_text_at(note, "trouble"))
		json_set_text(t->egress, "halted", json_text_at(note, "trouble"));
	if (!json_is(call, JSON_OBJECT) || t->logged[id_of(call) / 8] >> id_of(call) % 8 & 1)
		return;
	json_set_text(call, "outcome", "lost");
	chain_add(&t->chain, call, &unused);
	add_to(t->egress, "lost", 1);
	keep(t, call);
}

static bool
read_lines(struct tally *t, int fd, void (*take)(struct tally *, struct json *))
{
	AUTO_ARENA struct arena arena = { 0 };
	struct lines in = { .fd = fd };
	struct line line;
	bool ok = lseek(fd, 0, SEEK_SET) == 0;

	while (ok && !in.ended && (ok = lines_fill(&in)))
		for (; lines_next(&in, &line); arena_reset(&arena))
			take(t, json_parse(&arena, line.text));
	buf_free(&in.data);
	return ok;
}

static void
describe(struct tally *t, struct json *run)
{
	struct json *hosts = json_set_new(t->egress, "hosts", JSON_ARRAY);

	for (size_t i = 0; i < t->hosts->n; i++)
		json_push(hosts, json_item(t->hosts, i));
	if (t->hosts_cut)
		json_set_bool(t->egress, "hosts_cut", true);
	json_set_int(t->egress, "calls", t->chain.count);
	json_set_digest(t->egress, "chain", t->chain.head);
	json_set(run, "labels",
	    terms_write(t->arena, &label_terms,
	        t->labels | terms_read(&label_terms, json_get(run, "labels"))));
}

bool
calls_collect(struct egress *e, const struct store *store, struct unsynced *unsynced,
    struct tripwire *tripwire, struct json *run)
{
	struct arena *arena = run->arena;
	struct temp_name name = temp_name_new();
	bool lived = egress_stop(e);
	AUTO_CLOSE int log =
	    openat(store->tmp, name.s, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct tally t = { arena, json_get(run, "egress"), json_new(arena, JSON_OBJECT),
		.tripwire = tripwire, .logged = arena_alloc(arena, IDS_MOST / 8, 1), .log = log };

	hash_start(&t.hasher);
	json_set_int(t.egress, "refused", 0);
	json_set_new(t.egress, "list", JSON_ARRAY);
	json_set_new(t.egress, "refusals", JSON_ARRAY);

	/* The notes tell of labels and canaries, so they are read even if the log can't be stored.
	 */
	bool whole = read_lines(&t, e->calls, take_call);
	whole = (read_lines(&t, e->notes, take_note) && whole && !(errno = t.trouble)) ||
	    fail_errno("can't store the broker's log");
	struct digest d = hash_end(&t.hasher);
	describe(&t, run);
	json_set_text(t.egress, "broker", !lived ? "died" : whole && !t.broken ? "ok" : "unread");
	if (whole && t.size && (whole = blob_adopt(store, store->tmp, name.s, d, t.size))) {
		json_set_digest(t.egress, "log", d);
		unsynced_add(unsynced, d);
	}
	unlinkat(store->tmp, name.s, 0);
	if (!lived)
		return fail(STATUS_ERROR, "the broker died%s, and nothing got out after that",
		    WIFSIGNALED(e->status)
		        ? arena_printf(arena, " of signal %d", WTERMSIG(e->status))
		        : "");
	return whole &&
	    (!json_get(t.egress, "halted") || tripwire->canary ||
	        fail(STATUS_ERROR, "the broker halted: %s", json_text_at(t.egress, "halted")));
}

bool
calls_judge_fetch(const struct json *run)
{
	const struct json *call = json_item(json_at(run, "egress.list"), 0);
	const char *outcome = json_text_at(call, "outcome");
	int status = (int)json_to_int(json_get(call, "status"), 0);

	if (!call || (streq(outcome, "allowed") && status < 300))
		return true;
	if (streq(outcome, "allowed"))
		return fail(STATUS_FAILED, "the server answered with status %d", status);
	return fail(streq(outcome, "refused") ? STATUS_REFUSED : STATUS_FAILED, "%s",
	    call_in_words(run->arena, call));
}
