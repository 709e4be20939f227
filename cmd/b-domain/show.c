/* One domain, for people or as JSON. Any text in it may be an agent's, and is escaped. */
#include <inttypes.h>

#include "cmd/b-domain/verbs.h"
#include "cmd/b-domain/view.h"
#include "common/base/text.h"
#include "common/json/words.h"

enum {
	MESSAGES_SHOWN = 10,
	CONTENT_SHOWN = 60
};

struct json *
view_of(struct subject *s, struct inbox *box)
{
	const struct domain *d = &s->domain;
	struct json *view = domain_to_json(&s->arena, d),
	            *frozen = json_get(s->journal.state, "frozen");

	if (!inbox_open(box, &s->all, d->name, false) || !inbox_list(box))
		return NULL;
	json_set_text(view, "goal", d->goal);
	json_set_text(view, "goal_of", d->goal_of);
	json_set(view, "own_labels", json_get(view, "labels"));
	json_set(
	    view, "labels", terms_write(&s->arena, &label_terms, journal_labels(&s->journal, d)));
	json_set(view, "frozen", frozen ? frozen : json_new(&s->arena, JSON_NULL));
	json_set_int(view, "epoch", journal_epoch(&s->journal));
	json_set_int(view, "events", s->journal.count);
	json_set_int(view, "waiting", (int64_t)box->n);
	return view;
}

static void
add_history(struct subject *s, struct json *view, int64_t most)
{
	struct json *recent = journal_recent(&s->journal, &s->arena, most),
	            *history = json_set_new(view, "history", JSON_ARRAY);

	for (size_t i = recent->n; i > 0; i--)
		json_push(history, json_item(recent, i - 1));
}

/* A damaged one is told of, but must not hide the rest from the operator. */
static int
add_messages(struct subject *s, struct json *view, const struct inbox *box)
{
	struct json *messages = json_set_new(view, "messages", JSON_ARRAY), *envelope;
	int status = STATUS_OK;

	for (size_t i = 0; i < box->n && i < MESSAGES_SHOWN; i++)
		if (!inbox_get(box, &s->arena, box->numbers[i], &envelope))
			status = cli_failure();
		else if (envelope)
			json_push(messages, envelope);
	return status;
}

#define row(out, ...) put_row(out, 14, __VA_ARGS__)

static const char *
shown(struct arena *arena, const struct json *value)
{
	AUTO_BUF struct buf text = { 0 };
	const char *plain = json_to_name(arena, value);

	if (plain && *plain && !strpbrk(plain, " \"=") && value->type == JSON_STRING)
		return plain;
	json_write(&text, value);
	return arena_str(arena, buf_str(&text));
}

/* Other tools add kinds of event, so this knows of none. */
static void
tell_event(struct buf *out, struct arena *a, const struct json *event)
{
	static const char *const first[] = { "n", "time", "domain", "kind" };
	struct json *rest = json_copy(a, event);
	AUTO_BUF struct buf text = { 0 };

	for (size_t i = 0; i < LEN(first); i++)
		if (json_get(rest, first[i]))
			buf_printf(&text, "%s%s", text.n ? " " : "",
			    shown(a, json_remove(rest, first[i])));
	json_remove(rest, "nonce");
	json_remove(rest, "root");
	json_remove(rest, "id");
	for (size_t i = 0; i < rest->n; i++)
		if (!json_is(json_item(rest, i), JSON_NULL))
			buf_printf(
			    &text, " %s=%s", rest->members[i].key.p, shown(a, json_item(rest, i)));
	buf_puts(out, "    ");
	text_escape(out, buf_str(&text));
	buf_putc(out, '\n');
}

static void
tell_message(struct buf *out, const struct json *envelope)
{
	const char *from = json_text_at(envelope, "from");
	AUTO_BUF struct buf text = { 0 };

	buf_printf(&text, "%" PRId64 " %s from %s: ", json_to_int(json_get(envelope, "number"), 0),
	    json_text_at(envelope, "time"), from ? from : "no domain");

	size_t end = text.n + CONTENT_SHOWN;
	json_write(&text, json_get(envelope, "content"));
	while (end < text.n && (text.p[end] & 0xc0) == 0x80)
		end++;
	buf_puts(out, "    ");
	text_escape(out, bytes(text.p, end < text.n ? end : text.n));
	buf_puts(out, end < text.n ? "...\n" : "\n");
}

static void
tell_definition(struct buf *out, struct subject *s)
{
	const struct domain *d = &s->domain;
	struct arena *a = &s->arena;

	if (d->parent)
		row(out, "parent", "%s, at depth %" PRId64 " under %s", d->parent, d->depth,
		    d->root);
	row(out, "made", "%s, by %s", d->created,
	    streq(d->by, "agent") ? "an agent" : "the operator");
	row(out, "goal", "%s%s",
	    !d->goal || streq(d->goal_of, d->name) ? "" : arena_printf(a, "(%s's) ", d->goal_of),
	    d->goal ? d->goal : "none stated");
	if (d->assignment)
		row(out, "assignment", "(an agent's words) %s", d->assignment);
	row(out, "capabilities", "%s",
	    d->capabilities == ALL_CAPABILITIES
	        ? "all"
	        : terms_show(a, &capability_terms, d->capabilities));
	row(out, "hosts", "%s",
	    !d->hosts         ? "any"
	        : d->hosts->n ? shell_words(a, d->hosts)
	                      : "none");
	row(out, "labels", "%s", terms_show(a, &label_terms, journal_labels(&s->journal, d)));
	if (d->handler)
		row(out, "handler", "%s%s",
		    json_is_true(json_get(d->handler, "proposes")) ? "(it proposes) " : "",
		    shell_words(a, json_get(d->handler, "argv")));
}

static void
tell(struct buf *out, struct subject *s, const struct json *view)
{
	const struct json *frozen = json_get(s->journal.state, "frozen"),
	                  *history = json_get(view, "history"),
	                  *messages = json_get(view, "messages");
	const char *why = json_to_name(&s->arena, json_get(frozen, "reason"));
	int64_t waiting = json_to_int(json_get(view, "waiting"), 0);

	buf_printf(out, "%s: %s\n", s->domain.name, frozen ? "frozen" : "active");
	if (frozen)
		row(out, "frozen", "%s, by the %s%s%s", json_text_at(frozen, "time"),
		    json_text_at(frozen, "by"), why ? ": " : "", why ? why : "");
	tell_definition(out, s);
	row(out, "messages", "%" PRId64 " waiting", waiting);
	for (size_t i = 0; i < messages->n; i++)
		tell_message(out, json_item(messages, i));
	row(out, "history", "%" PRId64 " event%s under %s", s->journal.count,
	    plural(s->journal.count), s->domain.root);
	for (size_t i = 0; i < history->n; i++)
		tell_event(out, &s->arena, json_item(history, i));
}

int
show_run(const struct call *c)
{
	AUTO_SUBJECT struct subject s = NO_SUBJECT;
	AUTO_INBOX struct inbox box = INBOX_CLOSED;
	AUTO_BUF struct buf out = { 0 };
	struct json *view;

	if (!subject_look(&s, c->operands[0]) || !(view = view_of(&s, &box)))
		return cli_failure();
	add_history(&s, view, c->events);

	int status = add_messages(&s, view, &box);
	if (c->json) {
		json_write(&out, view);
		buf_putc(&out, '\n');
	} else {
		tell(&out, &s, view);
	}
	return (int)max64(status, cli_print(buf_str(&out)));
}
