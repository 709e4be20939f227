/* A guest that holds the key, and so can send any frames. */
#pragma once

#include "common/vm/link.h"
#include "t/fuzz/lib/fuzz.h"

/* Each frame is given as its kind, its value and its size, a byte each, and its data. */
static inline void
link_from(struct arena *arena, struct str input, struct link *link)
{
	struct channel *sending = arena_alloc(arena, 2, sizeof(*sending));
	struct link guest = { .sending = sending };

	while (input.n) {
		unsigned kind = take_byte(&input), value = take_byte(&input);
		size_t size = take_byte(&input);

		link_send(&guest, kind, value == 0xff ? FRAME_MAX : value,
		    take_bytes_from(arena, &input, size));
	}
	*link = (struct link){ -1, -1, sending, sending + 1, guest.outbox, .closed = true };
}

static inline void
link_free(struct link *link)
{
	buf_free(&link->inbox);
	buf_free(&link->outbox);
}
