/* What a workload sends to the broker, and what a server answers. The sockets are only numbers. */
#include <stdlib.h>
#include <sys/socket.h>

#include "cmd/b-broker/broker.h"
#include "cmd/b-broker/client.h"
#include "cmd/b-broker/mint.h"
#include "t/fuzz/lib/fuzz.h"

enum {
	WORKLOAD = 1000,
	SERVER
};

static const char order[] =
    "{\"egress\":{\"connections\":1,\"idle_ms\":600000,\"proxy\":\"none\",\"hosts\":["
    "{\"host\":\"example.org\",\"rule\":\"a\",\"trust\":\"trusted\"},"
    "{\"host\":\"*.example.org\",\"rule\":\"b\",\"trust\":\"conditional\",\"methods\":[\"GET\"],"
    "\"paths\":[\"/a/**\"]}]},"
    "\"known\":{\"values\":[{\"from\":\".env\",\"value\":\"k9Zq2XvB7mWd4Lp8RtY3\"}]},"
    "\"models\":{\"openai\":\"https://example.org\",\"local\":\"http://"
    "example.org\",\"local_model\":\"small\"}}";
static struct str unread[2];

__typeof__(recv) __wrap_recv;
__typeof__(send) __wrap_send;
__typeof__(mint_start) __wrap_mint_start;
__typeof__(upstream_open) __wrap_upstream_open;
__typeof__(tunnel_relay) __wrap_tunnel_relay, __wrap_tunnel_end_here;

ssize_t
__wrap_recv(int fd, void *to, size_t size, int flags UNUSED)
{
	struct str *from = &unread[fd == SERVER];
	size_t n = min64(min64((int64_t)size, 61), (int64_t)from->n);

	memcpy(to, from->p, n);
	*from = str_from(*from, n);
	return (ssize_t)n;
}

ssize_t
__wrap_send(int fd UNUSED, const void *data, size_t size, int flags UNUSED)
{
	AUTO_BUF struct buf copy = { 0 };

	buf_put(&copy, bytes(data, size));
	return (ssize_t)size;
}

bool
__wrap_mint_start(void)
{
	return true;
}

bool
__wrap_upstream_open(struct upstream *u, struct call *c)
{
	const struct host ours = { "example.org", 0 }, beneath = { "*.example.org", 0 };

	MUST(host_covers(&ours, &c->wish.host) || host_covers(&beneath, &c->wish.host));
	stream_close(&u->stream);
	*u = (struct upstream){ .stream.fd = SERVER, .host = c->wish.host };
	return true;
}

bool
__wrap_tunnel_relay(struct client *c UNUSED)
{
	return true;
}

bool
__wrap_tunnel_end_here(struct client *c)
{
	c->origin = c->call.wish.host;
	c->last = false;
	return true;
}

void
fuzz(struct arena *arena, struct str input)
{
	if (!broker.egress) {
		scratch();
		setenv("BULKHEAD_HOME", scratch_path(), 1);
		MUST(broker_start(json_parse(&broker.arena, str(order))));
		broker.calls = open("/dev/null", O_WRONLY | O_CLOEXEC);
	}
	broker.labels = 0;
	unread[0] = take_field(arena, &input);
	unread[1] = input;
	client_serve(WORKLOAD);
	MUST(!broker.halted);
}
