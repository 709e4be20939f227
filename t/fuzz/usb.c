/* A USB host's requests and packets. The controller's registers are plain memory here. */
#include "firmware/rp2040.h"
#include "t/fuzz/lib/fuzz.h"

static uint32_t buffers[1024], registers[32];

#undef REG
#define REG(address)                                                                               \
	(*((address)&0x10000 ? &registers[((address)&0xffff) / 4]                                  \
	                     : &buffers[((address)&0xffff) / 4]))

#include "firmware/usb.c" /* NOLINT(bugprone-suspicious-include): for the sake of REG */

void
chip_reset(uint32_t blocks UNUSED)
{
}

/* Only a buffer that the controller has been given can be done with. */
static uint32_t
finished(uint32_t pipes_wanted)
{
	uint32_t done = 0;

	for (enum pipe pipe = CONTROL_IN; pipe < PIPES; pipe++) {
		if (pipes_wanted & BIT(pipe) && BUFFER_CONTROL(pipe) & BUFFER_AVAILABLE) {
			MUST((BUFFER_CONTROL(pipe) & BUFFER_LENGTH) <= USB_PACKET_SIZE);
			BUFFER_CONTROL(pipe) &= ~BUFFER_AVAILABLE;
			done |= BIT(pipe);
		}
	}
	return done;
}

void
fuzz(struct arena *arena, struct str input)
{
	uint8_t packet[USB_PACKET_SIZE];

	usb_start();
	SIE_STATUS = SIE_BUS_RESET;
	usb_poll();
	while (input.n) {
		unsigned event = take_byte(&input);
		struct str setup =
		    take_bytes_from(arena, &input, event & 0x40 ? sizeof(struct setup) : 0);
		uint32_t done = finished(event);

		memcpy(buffers, setup.p, setup.n);
		if (done & BIT(DATA_OUT))
			BUFFER_CONTROL(DATA_OUT) = take_byte(&input);
		BUFF_STATUS = done;
		SIE_STATUS = (event & 0x40 ? SIE_SETUP : 0) | (event & 0x80 ? SIE_BUS_RESET : 0);
		usb_poll();
		usb_write(packet, usb_read(packet));
		usb_hung_up();
		MUST(queue.added - queue.removed <= sizeof(queue.bytes));
	}
}
