/* Each message, either way. One that passes keeps its bytes, so both sides read what we read. */
#include <stdlib.h>

#include "cmd/b-mcp/wrap.h"
#include "common/egress/gate.h"

/* About what a request costs to keep: it is parsed, and so is its record. */
enum {
	BYTE_WEIGHT = 4,
	VALUE_WEIGHT = 200
};

/* The client's requests that the policy is not asked about. */
static const struct {
	const char *method;
	enum method_kind kind;
} undecided[] = {
	{ "initialize", METHOD_GREETING },
	{ "tools/list", METHOD_TOOLS },
	{ "ping", METHOD_PLAIN },
	{ "logging/setLevel", METHOD_PLAIN },
	{ "resources/unsubscribe", METHOD_PLAIN },
	{ "resources/list", METHOD_LABELLED },
	{ "resources/templates/list", METHOD_LABELLED },
	{ "prompts/list", METHOD_LABELLED },
	{ "tasks/get", METHOD_LABELLED },
	{ "tasks/result", METHOD_LABELLED },
	{ "tasks/list", METHOD_LABELLED },
	{ "tasks/cancel", METHOD_LABELLED },
};

/* What a server may say that puts no text of its own before a model. */
static const char *const wordless[] = { "ping", "roots/list", "notifications/cancelled",
	"notifications/tools/list_changed", "notifications/resources/list_changed",
	"notifications/prompts/list_changed" };

static void
pass(struct buf *out, const struct message *m)
{
	buf_put(out, m->text);
	buf_putc(out, '\n');
}

/* For the last failure. A model sees a tool's result, but seldom an error of the protocol. */
static void
refuse(struct wrapper *w, struct pending *p)
{
	const char *text =
	    arena_printf(&p->arena, "bulkhead: %s: %s", status_name(error_status()), error_text());

	if (streq(p->message.method, "tools/call") && !json_get(p->message.params, "task"))
		rpc_result(&w->to_client, p->message.id, tool_result(&p->arena, str(text), true));
	else
		rpc_error(&w->to_client, p->message.id,
		    error_status() == STATUS_REFUSED ? RPC_REFUSED : RPC_INTERNAL, "%s", text);
}

static void
end_unanswered(struct wrapper *w, struct pending *p, const char *end)
{
	refuse(w, p);
	if (p->sent)
		call_end(w, p, NULL, end);
	pending_forget(w, p);
}

/* Returns whether it is ready to be judged. */
static bool
examine(struct wrapper *w, struct pending *p)
{
	if ((p->waiting = streq(p->message.method, "tools/call") && !tools_judge(w, p)))
		return false;
	if ((p->withheld = !flow_is_clear(w, &p->arena, &p->message)))
		p->refusal = arena_str(&p->arena, str(error_text()));
	return true;
}

static void
advance(struct wrapper *w, struct pending *p)
{
	if (call_awaits_person(p) || !examine(w, p))
		return;
	if (p->kind == METHOD_DECIDED ? !call_begin(w, p) : p->withheld)
		end_unanswered(w, p, "unanswered");
	else if (!p->waiting)
		pass(&w->to_server, &p->message);
}

void
relay_resume(struct wrapper *w)
{
	for (struct pending *p = w->pending, *next; p; p = next) {
		next = p->next;
		if (p->waiting)
			advance(w, p);
	}
}

static bool
is_sound_call(const struct json *params)
{
	static const char *const members[] = { "name", "arguments", "_meta", "task", NULL };
	const struct json *arguments = json_get(params, "arguments");

	return json_text_at(params, "name") && !json_unknown_key(params, members) &&
	    (!arguments || arguments->type == JSON_OBJECT || arguments->type == JSON_NULL);
}

static bool
meta_fits(const struct json *params)
{
	const struct json *meta = json_get(params, "_meta");
	AUTO_BUF struct buf text = { 0 };

	if (meta)
		json_write(&text, meta);
	return text.n <= META_MAX;
}

static size_t
count_values(const struct json *value)
{
	size_t count = 1;

	for (size_t i = 0; i < json_count(value); i++)
		count += count_values(json_item(value, i));
	return count;
}

static void
take_request(struct wrapper *w, const struct message *m)
{
	struct pending **last = &w->pending, *p;
	size_t weight = BYTE_WEIGHT * m->text.n + VALUE_WEIGHT * count_values(m->json);

	if (pending_find(w, m->id)) {
		rpc_error(
		    &w->to_client, m->id, RPC_BAD_REQUEST, "a request with that id is under way");
	} else if (cancelled_find(w, m->id)) {
		rpc_error(&w->to_client, m->id, RPC_BAD_REQUEST,
		    "a request with that id was cancelled, and may yet be answered; use a new id");
	} else if (w->cancelled_count + w->pending_count == CANCELLED_MAX) {
		/* Each that is under way must have room to be cancelled. */
		rpc_error(&w->to_client, m->id, RPC_REFUSED,
		    "too many cancelled requests have had no answer; start the server again");
	} else if (!meta_fits(m->params)) {
		rpc_error(&w->to_client, m->id, RPC_BAD_PARAMS, "_meta may have %ld KiB of JSON",
		    META_MAX / KiB);
	} else if (w->held + weight > HELD_MAX) {
		rpc_error(&w->to_client, m->id, RPC_REFUSED,
		    "the requests under way are too large; send this when one has been answered");
	} else if (w->pending_count == PENDING_MAX) {
		rpc_error(&w->to_client, m->id, RPC_REFUSED,
		    "%d requests are under way; send this when one has been answered", PENDING_MAX);
	} else if (streq(m->method, "server/discover")) {
		/* It is a later protocol's, which has no sessions. */
		rpc_error(&w->to_client, m->id, RPC_NO_METHOD, "begin with initialize");
	} else if (streq(m->method, "tools/call") && !is_sound_call(m->params)) {
		rpc_error(&w->to_client, m->id, RPC_BAD_PARAMS,
		    "a call has a name, an object of arguments, and nothing else");
	} else {
		while (*last)
			last = &(*last)->next;
		*(*last = p = must_realloc(NULL, 1, sizeof(*p))) = (struct pending){ 0 };
		w->pending_count++;
		w->held += p->weight = weight;
		message_parse(&p->arena, m->text, &p->message);
		for (size_t i = 0; i < LEN(undecided); i++)
			p->kind =
			    streq(m->method, undecided[i].method) ? undecided[i].kind : p->kind;
		advance(w, p);
	}
}

static void
take_notification(struct wrapper *w, struct arena *arena, const struct message *m)
{
	struct pending *p = streq(m->method, "notifications/cancelled")
	    ? pending_find(w, id_of(json_get(m->params, "requestId")))
	    : NULL;

	/* A server might carry out a call that has no id, and only not answer it. */
	if (strncmp(m->method, "notifications/", strlen("notifications/")) != 0)
		rpc_error(&w->to_client, m->id, RPC_BAD_REQUEST, "a request needs an id");
	else if (flow_is_clear(w, arena, m))
		pass(&w->to_server, m);
	else
		say("a notification was not passed on: %s", error_text());
	if (p && p->sent) {
		error_set(STATUS_FAILED, "cancelled by the client, after it was sent");
		call_end(w, p, NULL, "cancelled");
	}
	if (p && !p->waiting)
		cancelled_keep(w, p->message.id);
	if (p)
		pending_forget(w, p);
}

/* Returns whether the server had asked that. */
static bool
settle(struct wrapper *w, struct id id)
{
	for (size_t i = 0; i < w->owed_count; i++) {
		if (streq(w->owed[i].s, id.s)) {
			w->owed[i] = w->owed[--w->owed_count];
			return true;
		}
	}
	return false;
}

/* A model's or a person's words leave this way, so it closes as a conditional tool does. */
static bool
may_reply(struct wrapper *w, const struct message *m)
{
	static const char *const harmless[] = { "roots", NULL };
	const struct json *result = json_get(m->json, "result");

	if (json_is(result, JSON_OBJECT) && !json_unknown_key(result, harmless))
		return true;
	return flow_refresh(w) &&
	    (tool_is_open(flow_grant(), w->labels) ||
	        fail(STATUS_REFUSED,
	            "the server is closed to answers, since sensitive data has met untrusted "
	            "input; --trusted would keep it open"));
}

/* An error repeats the id, so that must be one of the server's own, and not the client's text. */
static void
take_client_answer(struct wrapper *w, struct arena *arena, const struct message *m)
{
	if (!settle(w, m->id))
		return;
	if (m->fault) {
		rpc_error(
		    &w->to_server, m->id, RPC_INTERNAL, "the client's answer could not be read");
	} else if (flow_is_clear(w, arena, m) && may_reply(w, m)) {
		pass(&w->to_server, m);
	} else {
		say("an answer to the server was withheld: %s", error_text());
		rpc_error(
		    &w->to_server, m->id, RPC_REFUSED, "bulkhead withheld the client's answer");
	}
}

void
relay_from_client(struct wrapper *w, struct arena *arena, const struct message *m)
{
	if (m->fault)
		rpc_fault(&w->to_client, m);
	if (!m->method)
		take_client_answer(w, arena, m);
	else if (!m->fault && is_request(m))
		take_request(w, m);
	else if (!m->fault)
		take_notification(w, arena, m);
}

void
relay_excuse_client(struct wrapper *w)
{
	while (w->owed_count)
		rpc_error(
		    &w->to_server, w->owed[--w->owed_count], RPC_INTERNAL, "the client has ended");
}

static bool
label_unasked(struct wrapper *w, struct arena *arena)
{
	return flow_refresh(w) &&
	    flow_label(w, tool_brings(flow_grant()), arena_printf(arena, "server %s", w->server));
}

/* Clients provoke this error as they start. In our own words it need bring no label. */
static bool
reword_no_method(struct json *answer)
{
	if (json_to_int(json_at(answer, "error.code"), 0) != RPC_NO_METHOD)
		return false;

	struct json *error = json_set_new(answer, "error", JSON_OBJECT);
	json_set_int(error, "code", RPC_NO_METHOD);
	json_set_text(error, "message", "Method not found");
	return true;
}

static bool
may_answer(struct wrapper *w, struct pending *p, const struct message *m, bool *changed)
{
	struct json *result = json_get(m->json, "result");

	if (m->fault)
		return fail(STATUS_FAILED, "the server's answer can't be read: %s", m->why);
	if (p->kind == METHOD_DECIDED)
		return call_may_answer(w, p, m);
	if (w->secret_tasks && streq(p->message.method, "tasks/result") &&
	    !flow_learn(w, &p->arena, arena_printf(&p->arena, "a task of %s", w->server), m->json))
		return false;
	if (!result)
		return (*changed = reword_no_method(m->json)) || label_unasked(w, &p->arena);
	if (p->kind == METHOD_TOOLS)
		return tools_filter(w, result, changed);
	if (p->kind == METHOD_GREETING)
		return instructions_filter(w, result, changed);
	return (p->kind == METHOD_PLAIN && result->type == JSON_OBJECT && result->n == 0) ||
	    label_unasked(w, &p->arena);
}

/* One that nobody waits for is dropped: a client might take the id "1" for 1. */
static void
take_server_answer(struct wrapper *w, const struct message *m)
{
	struct pending *p = pending_find(w, m->id);
	bool changed = false;

	if (!m->fault) /* or its id is a guess */
		cancelled_forget(w, m->id);
	if (!p || p->waiting)
		return;
	if (!may_answer(w, p, m, &changed)) {
		end_unanswered(w, p, m->fault ? "unanswered" : "withheld");
		return;
	}
	if (changed)
		rpc_put(&w->to_client, m->json);
	else
		pass(&w->to_client, m);
	if (p->sent)
		call_end(w, p, m, "done");
	pending_forget(w, p);
}

/* What it says during a call has that call's labels. */
static bool
may_speak(struct wrapper *w, struct arena *arena, const struct message *m)
{
	if (m->fault || (is_request(m) && w->owed_count == PENDING_MAX))
		return false;
	for (size_t i = 0; i < LEN(wordless); i++)
		if (streq(m->method, wordless[i]))
			return true;
	for (const struct pending *p = w->pending; p; p = p->next)
		if (p->sent)
			return flow_refresh(w);
	return label_unasked(w, arena);
}

void
relay_from_server(struct wrapper *w, struct arena *arena, const struct message *m)
{
	if (streq(m->method, "notifications/tools/list_changed"))
		tools_changed();
	if (streq(m->method, "notifications/cancelled"))
		settle(w, id_of(json_get(m->params, "requestId")));
	if (m->fault)
		say("the server wrote a line that is no message: %s", m->why);
	if (!m->method) {
		if (!tools_hear(w, arena, m))
			take_server_answer(w, m);
	} else if (may_speak(w, arena, m)) {
		if (is_request(m))
			w->owed[w->owed_count++] = m->id;
		pass(&w->to_client, m);
	} else if (is_request(m)) {
		rpc_error(&w->to_server, m->id, m->fault ? m->fault : RPC_REFUSED,
		    "bulkhead did not pass this on");
	}
}

void
relay_abandon(struct wrapper *w, const char *why)
{
	while (w->pending) {
		error_set(STATUS_FAILED, "%s", why);
		end_unanswered(w, w->pending, "unanswered");
	}
}
