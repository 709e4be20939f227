/* What a model is told of a call: the gist as text, and every fact as structured content. */
#include <inttypes.h>

#include "cmd/b-mcp/serve.h"
#include "common/base/codec.h"
#include "common/base/text.h"
#include "common/domain/quarantine.h"
#include "common/record/ending.h"

enum {
	UTF8_TAIL_MOST = 3
};

struct report {
	struct json *facts;
	struct buf text;
};

/* The part of a stream that is in the store, checked. */
struct stored {
	int fd;
	int64_t size, whole, start; /* which is after any salt */
};

static bool
stream_open(const struct store *store, const struct json *stream, struct stored *s)
{
	const struct json *kept = json_get(stream, "cut") ? json_get(stream, "cut") : stream;
	struct digest d;

	*s = (struct stored){ -1, json_to_int(json_get(kept, "bytes"), 0),
		json_to_int(json_get(stream, "bytes"), 0), stream_salt_size(stream) };
	return s->size == 0 ||
	    (digest_parse(json_text_at(kept, "sha256"), &d) && blob_copy(store, d, -1) &&
	        (s->fd = blob_open(store, d)) >= 0);
}

static bool
stream_read(const struct stored *s, int64_t offset, int64_t size, struct buf *out)
{
	if (size > 0 &&
	    !pread_exact(s->fd, buf_room(out, (size_t)size), (size_t)size, s->start + offset))
		return fail_errno("can't read the output");
	out->n += (size_t)max64(size, 0);
	return true;
}

/* The nearest place to cut, in this direction, that is not within a character. */
static int64_t
between_characters(const struct stored *s, int64_t at, int step)
{
	unsigned char c;

	for (int64_t i = 0; i <= UTF8_TAIL_MOST; i++)
		if (pread_exact(s->fd, &c, 1, s->start + at + i * step) && (c & 0xc0) != 0x80)
			return at + i * step;
	return at;
}

/* Both ends, since a build says what it is at the one and why it failed at the other. */
static bool
take_ends(const struct stored *s, int64_t most, struct report *r, struct buf *out)
{
	int64_t head = s->size, tail = 0;

	if (s->size > most) {
		head = between_characters(s, most / 2, -1);
		tail = s->size - between_characters(s, s->size - most / 2, 1);
	}
	if (s->whole > head + tail)
		json_set_bool(r->facts, "truncated", true);
	if (!stream_read(s, 0, head, out))
		return false;
	if (tail)
		buf_printf(out, "\n[%" PRId64 " bytes left out]\n", s->size - head - tail);
	if (!stream_read(s, s->size - tail, tail, out))
		return false;
	if (s->whole > s->size)
		buf_printf(
		    out, "\n[the last %" PRId64 " bytes were not stored]\n", s->whole - s->size);
	return true;
}

static bool
take_part(const struct stored *s, int64_t offset, int64_t most, struct report *r, struct buf *out)
{
	AUTO_BUF struct buf part = { 0 };
	size_t spare = 0;

	if (offset >= s->size && s->whole > s->size)
		return fail(STATUS_REFUSED,
		    "only the first %" PRId64 " bytes can be read, as cell.stream_size says",
		    s->size);
	if (!stream_read(s, offset, min64(s->size - offset, most), &part))
		return false;

	/* A part ends between characters. */
	bool more = offset + (int64_t)part.n < s->whole;
	while (more && spare < UTF8_TAIL_MOST && spare + 1 < part.n &&
	    !utf8_valid(bytes(part.p, part.n - spare)))
		spare++;
	if (utf8_valid(bytes(buf_str(&part).p, part.n - spare))) {
		part.n -= spare;
		buf_put(out, buf_str(&part));
	} else {
		base64_encode(out, buf_str(&part));
		json_set_text(r->facts, "encoding", "base64");
	}
	json_set_bool(r->facts, "truncated", more);
	if (more)
		json_set_int(r->facts, "next_offset", offset + (int64_t)part.n);
	return true;
}

static bool
take_stream(const struct server *v, const struct outcome *o, const char *name, struct report *r)
{
	AUTO_BUF struct buf text = { 0 };
	struct stored s;
	/* A folder's listing is JSON, which is of no use with its middle gone. */
	int64_t most = o->tool == TOOL_INSPECT ? max64(v->output_max, 2 * MiB) : v->output_max;
	bool ok = stream_open(&v->head.store, json_get(json_get(o->record, "run"), name), &s) &&
	    (o->tool == TOOL_READ && streq(name, "stdout")
	            ? take_part(&s, o->offset, most, r, &text)
	            : take_ends(&s, most, r, &text));

	close_fd(&s.fd);
	json_set(r->facts, name, json_lossy(r->facts->arena, buf_str(&text)));
	return ok;
}

static void
copy_fact(struct report *r, const char *key, const struct json *record, const char *path)
{
	if (json_at(record, path))
		json_set(r->facts, key, json_at(record, path));
}

static void
take_verdict(struct report *r, const struct json *record)
{
	copy_fact(r, "status", record, "status");
	copy_fact(r, "reason", record, "reason");
	copy_fact(r, "seal", record, "verified.seal");
	copy_fact(r, "receipt_id", record, "verified.receipt");
	copy_fact(r, "end", record, "run.end");
	copy_fact(r, "exit", record, "run.exit");
	copy_fact(r, "signal", record, "run.signal");
}

static void
put_line(struct report *r, const char *text)
{
	if (text)
		buf_printf(&r->text, "%s\n", text);
}

static void
put_stream(struct report *r, const char *name)
{
	const struct json *stream = json_get(r->facts, name);

	if (!stream || stream->string.n == 0)
		return;
	buf_printf(&r->text, "[%s]\n", name);
	buf_put(&r->text, stream->string);
	buf_puts(&r->text, stream->string.p[stream->string.n - 1] == '\n' ? "" : "\n");
}

static void
put_ending(struct report *r, const struct json *record)
{
	const struct json *run = json_get(record, "run"),
	                  *refusals = json_at(run, "egress.refusals");
	const char *reason = json_text_at(r->facts, "reason"),
	           *id = json_text_at(r->facts, "receipt_id");
	int64_t changed = json_to_int(json_get(r->facts, "changed"), 0);

	/* Few programs show what a proxy said when it refused them. */
	for (size_t i = 0; i < json_count(refusals); i++)
		put_line(r, json_to_text(json_item(refusals, i)));
	if (reason)
		buf_printf(&r->text, "%s: %s\n", json_text_at(r->facts, "status"), reason);
	if (json_is_true(json_get(run, "started")))
		buf_printf(&r->text, "%s; seal %s; ", run_ending(r->facts->arena, run),
		    json_text_at(r->facts, "seal"));
	if (changed)
		buf_printf(&r->text, "%" PRId64 " file%s changed; ", changed, plural(changed));
	if (id)
		buf_printf(&r->text, "receipt_id %s", id);
}

/* A file's bytes stand alone, so that nothing of ours can be taken for a part of it. */
static struct json *
finish(struct report *r, const struct json *file, bool is_error)
{
	struct arena *arena = r->facts->arena;
	struct json *words = tool_result(arena, buf_str(&r->text), is_error),
	            *result = file ? tool_result(arena, file->string, is_error) : words;

	if (file)
		json_push(json_get(result, "content"), json_item(json_get(words, "content"), 0));
	json_set(result, "structuredContent", r->facts);
	buf_free(&r->text);
	return result;
}

static void
add_trouble(struct report *r, const char *trouble)
{
	const char *reason = json_text_at(r->facts, "reason");

	if (streq(json_text_at(r->facts, "status"), status_name(STATUS_OK)))
		json_set_text(r->facts, "status", status_name(STATUS_REFUSED));
	json_set(r->facts, "reason",
	    json_lossy(r->facts->arena,
	        str(arena_printf(r->facts->arena, "%s%s%s", reason ? reason : "",
	            reason ? "; " : "", trouble))));
}

struct json *
result_of_call(const struct server *v, struct arena *arena, const struct outcome *o)
{
	struct report r = { json_new(arena, JSON_OBJECT), { 0 } };

	take_verdict(&r, o->record);
	json_set(r.facts, "receipt", o->receipt);
	if (json_at(o->record, "run.stdout")) {
		json_set_bool(r.facts, "truncated", false);
		if (!quarantine_lifted(&v->head.store.state, o->record) ||
		    !take_stream(v, o, "stdout", &r) || !take_stream(v, o, "stderr", &r))
			add_trouble(&r, arena_printf(arena, "no output: %s", error_text()));
	}
	copy_fact(&r, "refusals", o->record, "run.egress.refusals");
	if (o->notice)
		json_set(r.facts, "notice", json_lossy(arena, str(o->notice)));
	if (o->trouble)
		add_trouble(&r, o->trouble);
	else if (o->refresh)
		json_set_int(r.facts, "changed", 0);
	else
		copy_fact(&r, "changed", o->record, "run.outputs.files");

	bool ok = streq(json_text_at(r.facts, "status"), status_name(STATUS_OK)),
	     alone = ok && o->tool != TOOL_RUN && o->tool != TOOL_WRITE;
	if (!alone)
		put_stream(&r, "stdout");
	put_stream(&r, "stderr");
	if (json_get(r.facts, "encoding"))
		put_line(&r, "That is in base64, since it is not UTF-8.");
	if (json_get(r.facts, "next_offset"))
		buf_printf(&r.text, "There is more, from offset %" PRId64 ".\n",
		    json_to_int(json_get(r.facts, "next_offset"), 0));
	put_line(&r, o->notice);
	put_ending(&r, o->record);
	return finish(&r, alone ? json_get(r.facts, "stdout") : NULL, !ok);
}

struct json *
result_of_failure(struct arena *arena)
{
	struct report r = { json_new(arena, JSON_OBJECT), { 0 } };

	json_set_text(r.facts, "status", status_name(error_status()));
	json_set(r.facts, "reason", json_lossy(arena, str(error_text())));
	put_ending(&r, NULL);
	return finish(&r, NULL, true);
}

/* A sound receipt of a failure or a refusal is still a sound receipt. */
struct json *
result_of_check(struct arena *arena, const struct json *record)
{
	struct report r = { json_new(arena, JSON_OBJECT), { 0 } };
	const char *key = json_text_at(record, "verified.key"),
	           *title = request_title(arena, json_get(record, "request"));
	bool valid = key && !streq(json_text_at(record, "status"), status_name(STATUS_FORGED));

	take_verdict(&r, record);
	json_set_bool(r.facts, "valid", valid);
	copy_fact(&r, "key", record, "verified.key");
	copy_fact(&r, "request", record, "request");
	copy_fact(&r, "inputs", record, "inputs.root");
	copy_fact(&r, "outputs", record, "run.outputs.tree");
	if (valid)
		buf_printf(&r.text, "The receipt holds, and was signed by %s.\n", key);
	else
		put_line(&r, "The receipt does not hold.");
	put_line(&r, valid ? title : NULL);
	put_ending(&r, record);
	return finish(&r, NULL, !valid);
}
