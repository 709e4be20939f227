/* The secure element's answers to the firmware. Each is a length and data, and gets its CRC here.
 */
#include "firmware/element.c" /* NOLINT(bugprone-suspicious-include): for the sake of crc16() */
#include "t/fuzz/lib/fuzz.h"

static struct str script;
static uint8_t answer[256 + 2];

bool
i2c_read(uint8_t address UNUSED, uint8_t *to, size_t size)
{
	if (size > 1) {
		memcpy(to, answer + 1, size);
		return true;
	}
	if (!script.n)
		return false;

	size_t length = *to = answer[0] = (uint8_t)take_byte(&script);
	for (size_t i = 1; i + 2 < length; i++)
		answer[i] = (uint8_t)take_byte(&script);
	if (length >= 3) {
		uint16_t crc = crc16(answer, length - 2) ^ (answer[1] == '!');

		answer[length - 2] = (uint8_t)crc;
		answer[length - 1] = (uint8_t)(crc >> 8);
	}
	return true;
}

bool
i2c_write(uint8_t address UNUSED, const uint8_t *packet, size_t size)
{
	MUST(size == 1 || packet[1] == size - 1);
	return true;
}

void
i2c_pulse(uint32_t us UNUSED)
{
}

void
board_wait_ms(uint32_t ms UNUSED)
{
}

void
fuzz(struct arena *arena UNUSED, struct str input)
{
	uint8_t point[WIRE_POINT_SIZE], signature[WIRE_SIGNATURE_SIZE];
	uint32_t counter;

	for (script = input; script.n;) {
		unsigned act = take_byte(&script);

		if (act % 4 == 0)
			element_examine(point, &counter);
		else if (act % 4 == 1)
			element_provision();
		else if (act % 4 == 2)
			element_count(&counter);
		else
			element_sign((const uint8_t[64]){ 0 }, act / 4, signature);
	}
}
