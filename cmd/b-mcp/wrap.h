/*
 * b-mcp wrap stands between one client and one server. It is the runner of `tool` requests: the
 * stages before it decide and log each call, and those after it sign and log what came of that.
 */
#pragma once

#include "cmd/b-mcp/mcp.h"
#include "common/domain/journal.h"
#include "common/record/stage.h"
#include "common/store/store.h"

enum {
	PENDING_MAX = 256,    /* requests, each way */
	HELD_MAX = 256 * MiB, /* for the client's together; any one message fits */
	META_MAX = 8 * KiB,
	CANCELLED_MAX = 100000
};

enum method_kind {
	METHOD_DECIDED, /* by the policy; any that we don't know is */
	METHOD_PLAIN,
	METHOD_LABELLED, /* its result is the server's own text */
	METHOD_GREETING,
	METHOD_TOOLS
};

/* A request of the client's that has yet to be answered. */
struct pending {
	struct pending *next;
	struct arena arena;
	struct message message;
	size_t weight; /* its share of HELD_MAX */
	enum method_kind kind;
	bool waiting;  /* for a list of the tools, or for an approval */
	bool relisted; /* it has had a fresh list */

	/* If it is decided: */
	const char *refusal; /* ours, which stands whatever the policy says */
	bool withheld;       /* that is for what the arguments hold */
	struct json *pin;
	struct stages token; /* while it waits for an approval, b-token; */
	int from_token;      /* and its output */
	struct record record;
	termset brings;
	int64_t sent_at, epoch;
	bool sent;
};

struct wrapper {
	struct options options;
	struct json *command;
	const char *server; /* what its pins are kept under */
	bool trusted, in_cell;

	struct store store;
	struct domains domains;
	struct domain domain; /* with no name if there is none */
	struct journal journal;
	termset labels, stored; /* all that hold here; and those that we have given the root */
	bool secret_tasks;      /* some call whose result is secret has been made a task */

	struct buf to_client, to_server;
	struct pending *pending; /* the oldest first */
	size_t pending_count, held;
	void *cancelled; /* for tsearch(3): digests of the ids that the server may yet answer */
	size_t cancelled_count;
	struct id owed[PENDING_MAX]; /* the server's requests that the client has yet to answer */
	size_t owed_count;
	const char *broken; /* why nothing more can pass */
};

/* wrap-relay.c: what may pass. */
void relay_from_client(struct wrapper *, struct arena *, const struct message *);
void relay_from_server(struct wrapper *, struct arena *, const struct message *);
/* Go on with the calls that wait. */
void relay_resume(struct wrapper *);
/* The client's input has ended, so the server must not wait for its answers. */
void relay_excuse_client(struct wrapper *);
/* No answer will come to anything. */
void relay_abandon(struct wrapper *, const char *why);

/* wrap-pending.c: the requests that the server may yet answer. */
struct pending *pending_find(const struct wrapper *, struct id);
void pending_forget(struct wrapper *, struct pending *);
/* Its answer may still come, and would pass for that of a new request with the same id. */
void cancelled_keep(struct wrapper *, struct id);
struct digest *cancelled_find(const struct wrapper *, struct id);
void cancelled_forget(struct wrapper *, struct id);

/* wrap-call.c: the record of a call. */
bool calls_start(struct wrapper *);
void calls_finish(void);
/*
 * Have it decided and logged, and spend its permit. If that fails, its receipt is on its way. If it
 * sets p->waiting, nothing may be sent yet, and it is to be called again.
 */
bool call_begin(struct wrapper *, struct pending *);
bool call_awaits_person(const struct pending *);
/* End any wait for an approval, with a receipt. */
void call_withdraw(struct wrapper *, struct pending *);
/* Before the client sees it. */
bool call_may_answer(struct wrapper *, struct pending *, const struct message *answer);
/* With its answer; or with none, and the last failure for a reason. */
void call_end(struct wrapper *, struct pending *, const struct message *answer, const char *end);

/* wrap-tools.c: what the server lists, held to its pins. */
/* Set p->pin or p->refusal; or return false, and the server is being asked. */
bool tools_judge(struct wrapper *, struct pending *);
/* Was this the answer to that? */
bool tools_hear(struct wrapper *, struct arena *, const struct message *);
void tools_changed(void);
/* Take out of a result what is not as it was pinned. *changed says whether there was any. */
bool tools_filter(struct wrapper *, struct json *result, bool *changed);
bool instructions_filter(struct wrapper *, struct json *result, bool *changed);

/* wrap-flow.c: what may go to the server, and what comes with its words. */
bool flow_start(struct wrapper *);
/* Catch up with the root's other runs. If it is frozen, fail with STATUS_REFUSED. */
bool flow_refresh(struct wrapper *);
/* Durably, so call it before the words are delivered. */
bool flow_label(struct wrapper *, termset labels, const char *source);
/* Fails with STATUS_REFUSED if it holds a secret or a canary. */
bool flow_is_clear(struct wrapper *, struct arena *, const struct message *);
/* The server as a whole, for what no rule speaks of: a grant, as tool_is_open() takes it. */
const struct json *flow_grant(void);
/* The labels of a credential, if some argument names one. */
termset flow_named(const struct json *arguments);
/* Watch for the values in an answer that is secret, be it a result or an error. */
bool flow_learn(struct wrapper *, struct arena *, const char *source, const struct json *answer);
