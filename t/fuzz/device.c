/* A token's replies to b-token. Each is a type, a size and a payload, and is framed here. */
#include <unistd.h>

#include "cmd/b-token/device.c" /* NOLINT(bugprone-suspicious-include): for the sake of greet() */
#include "t/fuzz/lib/fuzz.h"

static struct str script;
static int line = -1;
static uint32_t tag;

__typeof__(read) __real_read, __wrap_read;
__typeof__(wire_encode) __real_wire_encode, __wrap_wire_encode;

size_t
__wrap_wire_encode(const struct wire_frame *request, uint8_t out[WIRE_ENCODED_SIZE])
{
	tag = request->tag;
	return __real_wire_encode(request, out);
}

ssize_t
__wrap_read(int fd, void *to, size_t size)
{
	struct wire_frame reply = { .tag = tag };

	if (fd != line)
		return __real_read(fd, to, size);
	if (!script.n)
		return 0;
	reply.type = (uint8_t)take_byte(&script);
	reply.size = take_byte(&script) % (WIRE_PAYLOAD_MAX + 1);
	for (size_t i = 0; i < reply.size; i++)
		reply.payload[i] = (uint8_t)take_byte(&script);
	return (ssize_t)__real_wire_encode(&reply, to);
}

void
fuzz(struct arena *arena UNUSED, struct str input)
{
	struct device_answer answer;

	if (line < 0)
		MUST((line = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0);

	struct device d = { .fd = line };
	script = input;
	if (!greet(&d, true) || !device_ask(&d, (struct digest){ 0 }, 1000, &answer))
		MUST(error_status() == STATUS_REFUSED);
}
