/* What a server of Streamable HTTP answers: one message, or server-sent events. */
#include "cmd/b-mcp/connect.h"
#include "cmd/b-mcp/rpc.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena UNUSED, struct str input)
{
	struct remote remote = { 0 };
	struct exchange x = { .remote = &remote, .fd = input_fd(input) };

	http_message_start(&x.answer, HTTP_RESPONSE, RPC_MESSAGE_MAX);
	x.answer.streamed = true;
	if (exchange_read_head(&x))
		for (struct str text; exchange_next(&x, &text) && text.n;)
			MUST(text.n <= input.n && !strpbrk(buf_cstr(&x.last_event), "\r\n"));
	x.fd = -1;
	exchange_free(&x);
}
