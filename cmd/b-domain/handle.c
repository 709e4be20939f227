#include "cmd/b-domain/handle.h"

#include <inttypes.h>

#include "common/base/cli.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/record/lines.h"

static struct json *
context_for(const struct handling *h, struct arena *a)
{
	struct json *flags = json_new(a, JSON_ARRAY);
	int64_t hops =
	    h->may_reply ? json_to_int(json_get(h->envelope, "hops"), HOPS_MAX) : HOPS_MAX;

	json_push_text(flags, arena_printf(a, "--domain=%s", h->subject->domain.name));
	json_push_text(flags, arena_printf(a, "--actor=%s", h->subject->domain.name));
	json_push_text(
	    flags, arena_printf(a, "--meta=" META_CAUSE "=%s", json_text_at(h->envelope, "nonce")));
	json_push_text(flags,
	    arena_printf(a, "--meta=" META_THREAD "=%s", json_text_at(h->envelope, "thread")));
	json_push_text(flags, arena_printf(a, "--meta=" META_HOPS "=%" PRId64, hops));
	return flags;
}

static struct str
proposal_for(const struct handling *h, struct arena *arena)
{
	struct json *proposal = json_new(arena, JSON_OBJECT);
	AUTO_BUF struct buf text = { 0 };

	json_write(&text, h->envelope);
	buf_putc(&text, '\n');
	json_set(proposal, "stdin", json_string(arena, buf_str(&text)));
	json_set(proposal, "argv", json_get(h->subject->domain.handler, "argv"));
	text.n = 0;
	json_write(&text, proposal);
	return str(arena_str(arena, buf_str(&text)));
}

static enum outcome
note_failure(struct handling *h, enum outcome outcome)
{
	h->worst = (enum status)max64(h->worst, error_status());
	if (outcome == STOPPED || !h->passage.quiet)
		say("%s: message %" PRId64 " %s: %s", h->subject->domain.name,
		    json_to_int(json_get(h->envelope, "number"), 0),
		    outcome == HANDLED ? "is dropped" : "still waits", error_text());
	return outcome;
}

/* A message is kept if what cut its work short may pass, and was not its own doing. */
static enum outcome
note_setback(struct handling *h, const char *what, enum outcome otherwise)
{
	struct journal *j = &h->subject->journal;
	int64_t epoch = journal_epoch(j);
	const char *reason = json_text_at(h->passage.record, "reason");
	bool passing = signal_caught() || h->passage.status > STATUS_REFUSED || !journal_read(j) ||
	    journal_epoch(j) != epoch;

	error_set(h->passage.status, "%s: %s%s", what, reason ? reason : "see its receipt",
	    json_to_int(json_at(h->passage.record, "run.stderr.bytes"), 0)
	        ? "; b-export --stderr on its receipt shows what it said"
	        : "");
	return note_failure(h, passing ? DEFERRED : otherwise);
}

static bool
read_output(const struct handling *h, struct buf *text)
{
	const struct json *out = json_at(h->passage.record, "run.stdout");
	int64_t size = json_to_int(json_get(out, "bytes"), 0);
	struct digest d;

	if (size == 0)
		return true;
	if (json_get(out, "cut") || size > LINE_LIMIT ||
	    !digest_parse(json_text_at(out, "sha256"), &d))
		return fail(STATUS_INVALID,
		    "its handler printed more than %d MiB, or than the policy lets be stored",
		    (int)(LINE_LIMIT / MiB));
	if (!blob_read(&h->subject->store, d, text))
		return false;
	memset(text->p, '\n', (size_t)min64(stream_salt_size(out), (int64_t)text->n));
	return true;
}

static bool
split_lines(struct buf *text, struct str lines[PROPOSALS_MAX], size_t *count)
{
	buf_putc(text, '\n');
	for (struct str rest = buf_str(text), line; str_cut(&rest, '\n', &line);) {
		if ((line = text_trim(line)).n == 0)
			continue;
		if (*count == PROPOSALS_MAX)
			return fail(STATUS_INVALID, "its handler printed more than %d proposals",
			    PROPOSALS_MAX);
		lines[(*count)++] = line;
	}
	return true;
}

/* Each waits for the one before, exports and all, and none follows a failure. */
static enum outcome
propose(struct handling *h)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf text = { 0 };
	struct str lines[PROPOSALS_MAX];
	size_t count = 0;

	if (!read_output(h, &text) || !split_lines(&text, lines, &count))
		return note_failure(h, error_status() == STATUS_INVALID ? HANDLED : DEFERRED);
	for (size_t i = 0; i < count; i++) {
		arena_reset(&arena);
		if (!stages_pass(&h->passage, &arena, lines[i]))
			return note_failure(h, STOPPED);
		if (h->passage.status != STATUS_OK)
			return note_setback(
			    h, arena_printf(&arena, "proposal %zu of %zu", i + 1, count), HANDLED);
	}
	return HANDLED;
}

enum outcome
handle(struct handling *h)
{
	AUTO_ARENA struct arena arena = { 0 };

	h->passage.context = context_for(h, &arena);
	if (!stages_pass(&h->passage, &arena, proposal_for(h, &arena)))
		return note_failure(h, STOPPED);
	if (h->passage.status != STATUS_OK)
		return note_setback(h, "its handler",
		    json_is_true(json_at(h->passage.record, "run.started")) ? HANDLED : DEFERRED);
	return json_is_true(json_get(h->subject->domain.handler, "proposes")) ? propose(h)
	                                                                      : HANDLED;
}
