/* A guest's bytes, which are never a frame without the key; and its frames for the streams. */
#include <fcntl.h>

#include "common/vm/streams.h"
#include "t/fuzz/lib/fuzz.h"

#include "t/fuzz/lib/frames.h"

void
fuzz(struct arena *arena, struct str input)
{
	struct channel channel = { .key = { 1 } };
	struct link link = { .receiving = &channel };
	static struct streams streams;
	struct frame f;
	bool found = false;

	buf_put(&link.inbox, input);
	MUST(!link_take(&link, &f, &found) || !found);
	link_free(&link);

	link_from(arena, input, &link);
	streams.link = &link;
	for (uint32_t id = 0; id <= FIRST_CONNECTION; id++)
		streams_add(&streams, id, id & 1 ? open("/dev/null", O_RDONLY | O_CLOEXEC) : -1,
		    id ? open("/dev/null", O_WRONLY | O_CLOEXEC) : -1);
	while (
	    link_take(&link, &f, &found) && (f.kind > FRAME_CREDIT || streams_take(&streams, &f)))
		streams_drained(&streams);
	streams_close(&streams);
	link_free(&link);
}
