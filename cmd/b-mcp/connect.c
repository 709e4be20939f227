/* The main thread sends the messages, in order. Each request has a thread to await its answer. */
#include "cmd/b-mcp/connect.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/signals.h"
#include "common/egress/address.h"

enum {
	FLAG_ROOTS = FLAG_VERB,

	AWAITED_MAX = 256,
	RETRY_MS = 1000,
	TICK_MS = 20
};

static const struct flag flags[] = {
	{ FLAG_TOKEN, "token-file", "FILE", "a bearer token to send" },
	{ FLAG_ROOTS, "roots", "FILE", "the authorities to trust, in place of the system's" },
	{ 0 },
};

struct wait {
	struct exchange exchange;
	struct id id;
	bool in_use, cancelled;
	int handle; /* a copy of the exchange's socket, by which a cancellation wakes the thread */
};

static struct remote remote;
static bool greeted;
/* For standard output, and the waits' marks and handles. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct wait waits[AWAITED_MAX];

static void
deliver(struct str text)
{
	AUTO_BUF struct buf line = { 0 };

	buf_put(&line, text);
	if (text.n && text.p[text.n - 1] != '\n')
		buf_putc(&line, '\n');
	pthread_mutex_lock(&lock);
	if (!write_all(STDOUT_FILENO, buf_str(&line)))
		_exit(STATUS_ERROR);
	pthread_mutex_unlock(&lock);
}

static void
deliver_failure(struct id id)
{
	AUTO_BUF struct buf line = { 0 };

	rpc_error(&line, id, RPC_INTERNAL, "%s: %s", remote.url.host.name, error_text());
	deliver(buf_str(&line));
}

static void
note_session(const struct exchange *x, const struct message *m)
{
	const char *version = json_text_at(m->json, "result.protocolVersion");
	struct str id;

	greeted = true;
	if (http_header(&x->answer, "Mcp-Session-Id", &id))
		buf_printf(&remote.session, "Mcp-Session-Id: %.*s\r\n", (int)id.n, id.p);
	if (version && !version[strspn(version, "0123456789-")])
		buf_printf(&remote.session, "MCP-Protocol-Version: %s\r\n", version);
}

/* Pass a stream's messages on. It succeeds at the answer with this id. */
static bool
relay(struct exchange *x, struct id id, bool greeting)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct message m;

	for (struct str text; exchange_next(x, &text); arena_reset(&arena)) {
		if (text.n == 0)
			return fail(STATUS_FAILED, "it ended its answer too soon");

		char *copy = arena_str(&arena, text);

		json_mend(copy, text.n);
		message_parse(&arena, bytes(copy, text.n), &m);
		if ((x->garbled = m.fault))
			return fail(STATUS_FAILED, "its message can't be read: %s", m.why);

		bool answered = !m.method && *id.s && streq(m.id.s, id.s);
		if (answered && greeting && json_get(m.json, "result"))
			note_session(x, &m);
		deliver(m.text);
		if (answered)
			return true;
	}
	return false;
}

static bool
resume(struct exchange *x)
{
	poll(NULL, 0, (int)x->retry_ms);
	return exchange_send(x, "GET", str(""));
}

static bool
is_cancelled(const struct wait *w)
{
	pthread_mutex_lock(&lock);

	bool cancelled = w->cancelled;
	pthread_mutex_unlock(&lock);
	return cancelled;
}

/* False if it has been cancelled. */
static bool
renew_handle(struct wait *w)
{
	pthread_mutex_lock(&lock);
	close_fd(&w->handle);
	w->handle = fcntl(w->exchange.fd, F_DUPFD_CLOEXEC, 0);
	pthread_mutex_unlock(&lock);
	return !is_cancelled(w);
}

/* A server that numbers its events may close a stream, and expect to be asked for the rest. */
static void *
await_answer(void *wait)
{
	struct wait *w = wait;
	struct exchange *x = &w->exchange;
	bool answered = false;

	while (renew_handle(w) && exchange_read_head(x) && !(answered = relay(x, w->id, false)) &&
	    x->last_event.n && !x->garbled && !is_cancelled(w) && resume(x))
		continue;
	if (!answered && !is_cancelled(w))
		deliver_failure(w->id);
	exchange_free(x);
	pthread_mutex_lock(&lock);
	close_fd(&w->handle);
	w->in_use = false;
	pthread_mutex_unlock(&lock);
	return NULL;
}

/* A server need not offer this stream. */
static void *
hear_news(void *unused UNUSED)
{
	struct exchange x = { &remote, .fd = -1 };

	while (resume(&x) && exchange_read_head(&x)) {
		x.retry_ms = x.retry_ms ? x.retry_ms : RETRY_MS;
		relay(&x, (struct id){ "" }, false);
	}
	exchange_free(&x);
	return NULL;
}

static bool
start_thread(void *(*run)(void *), void *context)
{
	pthread_t thread;

	return (pthread_create(&thread, NULL, run, context) == 0 && pthread_detach(thread) == 0) ||
	    fail(STATUS_ERROR, "can't start a thread");
}

/* How many are awaited, once any with this id is not. A server need never end that one's stream. */
static size_t
count_waits(struct id cancelled, struct wait **spare)
{
	size_t count = 0;

	pthread_mutex_lock(&lock);
	for (struct wait *w = waits; w < waits + AWAITED_MAX; w++) {
		w->cancelled |= w->in_use && streq(w->id.s, cancelled.s);
		if (w->in_use && w->cancelled)
			shutdown(w->handle, SHUT_RD);
		count += w->in_use && !w->cancelled;
		*spare = w->in_use ? *spare : w;
	}
	pthread_mutex_unlock(&lock);
	return count;
}

static bool
send_request(const struct message *m)
{
	struct wait *w = NULL;

	count_waits((struct id){ "" }, &w);
	if (!w)
		return fail(STATUS_REFUSED, "%d requests are under way", AWAITED_MAX);
	*w = (struct wait){ { &remote, .fd = -1, .retry_ms = RETRY_MS }, m->id, true, false, -1 };
	if (exchange_send(&w->exchange, "POST", m->text) && start_thread(await_answer, w))
		return true;
	exchange_free(&w->exchange);
	return w->in_use = false;
}

static void
take(const struct message *m)
{
	struct exchange x = { &remote, .fd = -1 };
	bool greeting = is_request(m) && streq(m->method, "initialize") && !greeted;
	AUTO_BUF struct buf fault = { 0 };
	struct wait *spare = NULL;

	if (m->fault) {
		rpc_fault(&fault, m);
		deliver(buf_str(&fault));
		return;
	}
	if (streq(m->method, "notifications/cancelled"))
		count_waits(id_of(json_get(m->params, "requestId")), &spare);
	if (is_request(m) && !greeted && !greeting) {
		rpc_error(&fault, m->id, RPC_NO_METHOD, "begin with initialize");
		deliver(buf_str(&fault));
		return;
	}

	bool ok = is_request(m) && !greeting ? send_request(m)
	                                     : exchange_send(&x, "POST", m->text) &&
	        exchange_read_head(&x) && (!greeting || relay(&x, m->id, true)) &&
	        (!streq(m->method, "notifications/initialized") || start_thread(hear_news, NULL));
	if (!ok && is_request(m))
		deliver_failure(m->id);
	else if (!ok)
		say("%s: %s", remote.url.host.name, error_text());
	exchange_free(&x);
}

static bool
remote_open(struct arena *arena, const char *url, const char *token_file, const char *roots)
{
	struct web_url *u = &remote.url;
	const char *token = NULL;

	if (!web_url_parse(arena, str(url), u) ||
	    !endpoint_parse(
	        str(arena_printf(arena, "%s:%d", u->host.name, u->host.port)), &remote.call.to) ||
	    (token_file && !(token = token_load(arena, token_file, false))) ||
	    (u->secure && !(remote.call.tls = tls_client(roots))))
		return false;
	if (token && !u->secure && !name_is_internal(u->host.name))
		return fail(
		    STATUS_INVALID, "the token would cross the network in the clear; use https");

	struct host shown = u->host;
	shown.port = shown.port == (u->secure ? HTTPS_PORT : HTTP_PORT) ? 0 : shown.port;
	buf_printf(&remote.headers, "Host: %s\r\n", host_text(arena, &shown));
	if (token)
		buf_printf(&remote.headers, "Authorization: Bearer %s\r\n", token);
	return true;
}

/* It leaves without the C library's clearing up, which threads that still wait could trip on. */
int
connect_main(char **argv)
{
	struct cli cli = {
		.tool = "b-mcp",
		.verb = "connect",
		.usage = "usage: b-mcp connect [flags] URL\n"
		         "Speak stdio for an MCP server that speaks Streamable HTTP.",
		.tables = { flags },
	};
	AUTO_ARENA struct arena arena = { 0 }, scratch = { 0 };
	const char *token_file = NULL, *roots = NULL;
	struct inlet in = { .fd = STDIN_FILENO };
	struct exchange last = { &remote, .fd = -1 };
	struct wait *spare = NULL;
	struct message m;

	cli_start(&cli, argv);
	for (int flag; (flag = cli_next(&cli));)
		*(flag == FLAG_TOKEN ? &token_file : &roots) = cli.value;
	if (cli.count != 1)
		cli_misuse(&cli, "give one URL, such as https://example.org/mcp");
	if (!remote_open(&arena, cli.operands[0], token_file, roots))
		return cli_failure();
	tls_confine(remote.url.secure && !roots, confine_with_tcp);
	signal(SIGPIPE, SIG_IGN);
	while (!in.ended)
		for (inlet_fill(&in); inlet_next(&in, &scratch, &m); arena_reset(&scratch))
			take(&m);
	while (count_waits((struct id){ "" }, &spare))
		poll(NULL, 0, TICK_MS);
	if (strstr(buf_cstr(&remote.session), "Mcp-Session-Id") &&
	    exchange_send(&last, "DELETE", str("")))
		exchange_read_head(&last);
	_exit(STATUS_OK);
}
