/* HTTP requests and answers, in pieces of any size. */
#include "common/http/message.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	AUTO_MESSAGE struct http_message m = { 0 };
	unsigned how = take_byte(&input);
	bool sound = true;

	http_message_start(&m, how & 1 ? HTTP_REQUEST : HTTP_RESPONSE, 256);
	m.head_max = 512;
	m.streamed = how & 2;
	m.no_body = !(how & 1) && how & 4;
	while (sound && input.n && !m.done)
		for (struct str piece = take_bytes_from(arena, &input, 1 + how / 8 * 4);
		     sound && piece.n && !m.done;)
			sound = http_feed(&m, &piece);
	if (!sound || (!m.done && !http_feed_end(&m)))
		return;
	MUST(m.streamed || m.body.n <= 256);
	for (struct str rest = buf_str(&m.fields), name, value;
	     http_next_header(&rest, &name, &value);)
		MUST(name.n && !memchr(name.p, '\n', name.n) && !memchr(value.p, '\n', value.n) &&
		    !memchr(value.p, '\r', value.n));
	http_header_is(&m, "Connection", "close");
}
