/* Bytes on a token's serial line, as either end reads them. With no press, nothing is signed. */
#include "firmware/element.h"
#include "firmware/token.h"
#include "t/fuzz/lib/fuzz.h"

static uint32_t clock_ms;

enum wire_element
element_examine(uint8_t point[WIRE_POINT_SIZE], uint32_t *counter)
{
	memset(point, 7, WIRE_POINT_SIZE);
	*counter = 1;
	return clock_ms & 1 ? ELEMENT_READY : ELEMENT_BLANK;
}

bool
element_provision(void)
{
	broken(__FILE__, __LINE__, "provisioning takes a press");
}

bool
element_count(uint32_t *counter UNUSED)
{
	broken(__FILE__, __LINE__, "counting takes a press");
}

bool
element_sign(const uint8_t *message UNUSED, size_t size UNUSED,
    uint8_t signature[WIRE_SIGNATURE_SIZE] UNUSED)
{
	broken(__FILE__, __LINE__, "signing takes a press");
}

static uint32_t
now(void)
{
	return clock_ms;
}

static struct wire_frame
decoded(const uint8_t *data, size_t size)
{
	struct wire_reader reader = { 0 };
	struct wire_frame frame = { 0 };

	for (size_t i = 0; i < size; i++)
		MUST(wire_take(&reader, data[i], &frame) == (i == size - 1));
	return frame;
}

static void
hear(const uint8_t *data, size_t size)
{
	MUST(decoded(data, size).type != WIRE_SIGNED);
}

static void
tell(struct token *token, struct str data)
{
	for (size_t i = 0; i < data.n; i++)
		token_take(token, data.p[i]);
	clock_ms += 101;
	token_step(token, 0);
}

/* As it is; and then each field as the type and payload of a frame with the right checksum. */
void
fuzz(struct arena *arena, struct str input)
{
	struct token token = { .two_buttons = input.n & 1, .now = now, .send = hear };
	uint8_t encoded[WIRE_ENCODED_SIZE];

	clock_ms = 0;
	tell(&token, input);
	while (input.n) {
		struct str field = take_field(arena, &input);
		struct wire_frame f = { .type = take_byte(&field), .tag = take_byte(&field) };

		f.size = min64((int64_t)field.n, WIRE_PAYLOAD_MAX);
		memcpy(f.payload, field.p, f.size);

		size_t size = wire_encode(&f, encoded);
		struct wire_frame again = decoded(encoded, size);
		MUST(again.type == f.type && again.tag == f.tag &&
		    str_eq(bytes(again.payload, again.size), bytes(f.payload, f.size)));
		tell(&token, bytes(encoded, size));
	}
}
