/* A client's requests to the witness's server, past TLS. Each field is one read. */
#include "common/http/connection.h"
#include "t/fuzz/lib/fuzz.h"

static struct arena *reads;
static struct str unread;

__typeof__(SSL_read) __wrap_SSL_read;
__typeof__(SSL_write) __wrap_SSL_write;
__typeof__(SSL_shutdown) __wrap_SSL_shutdown;

int
__wrap_SSL_read(SSL *ssl UNUSED, void *to, int most)
{
	struct str part = take_field(reads, &unread);
	int n = (int)min64((int64_t)part.n, most);

	memcpy(to, part.p, (size_t)n);
	return n;
}

int
__wrap_SSL_write(SSL *ssl UNUSED, const void *from, int size)
{
	struct str answer = bytes(from, (size_t)size);

	MUST(str_skip(&answer, "HTTP/1.1 ") && memmem(answer.p, answer.n, "\r\n\r\n", 4));
	return size;
}

int
__wrap_SSL_shutdown(SSL *ssl UNUSED)
{
	return 1;
}

static void
handle(void *context UNUSED, const struct http_request *r, struct http_answer *a)
{
	MUST(r->message->done && !memchr(r->path.p, '?', r->path.n));
	a->status = 200;
	buf_put(&a->body, r->path);
}

void
fuzz(struct arena *arena, struct str input)
{
	static struct http_server server = { .body_max = 100, .handle = handle };

	if (!server.tls)
		MUST(server.tls = SSL_CTX_new(TLS_server_method()));
	reads = arena;
	unread = input;

	struct connection *c =
	    connection_new(&server, open("/dev/null", O_RDONLY | O_CLOEXEC), "peer");
	for (c->phase = PHASE_REQUEST; c->phase != PHASE_CLOSED;)
		connection_step(c);
	connection_free(c);
}
