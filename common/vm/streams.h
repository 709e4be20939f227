/*
 * Descriptors carried over the link: the workload's three streams, and its connections to the
 * broker. A sender has STREAM_WINDOW bytes of credit, so one slow reader holds up no other.
 */
#pragma once

#include "common/vm/link.h"

enum {
	STREAMS_MAX = 256,
	STREAM_WINDOW = 4 * FRAME_MAX,
	FIRST_CONNECTION = 3, /* the ids of connections go up from here, and are never reused */
	STREAMS_EXTRA_FDS = 4
};

struct stream {
	uint32_t id;
	int from, to; /* read and sent; received and written. Each is -1 once it has ended. */
	int64_t credit;
	struct buf pending;
	bool ending;     /* nothing will follow what is pending */
	int64_t written; /* in all */
	uint32_t owed;   /* credit for the other side */
};

struct streams {
	struct link *link;
	struct stream all[STREAMS_MAX];
	size_t n;
};

/* It takes over both descriptors; either may be -1. If there is no room, the stream is ended. */
void streams_add(struct streams *, uint32_t id, int from, int to);
/* NULL once a connection has ended. The first three stay. */
struct stream *streams_find(struct streams *, uint32_t id);
/* Act on a frame of one of the four kinds that go both ways. */
bool streams_take(struct streams *, const struct frame *);
/* Wait for the link, the streams or `extra`, and move what can be moved. */
bool streams_turn(struct streams *, struct pollfd *extra, size_t count, int timeout_ms);
/* Close all but standard output and error. */
void streams_keep_output(struct streams *);
/* Have those two been carried to their end? */
bool streams_drained(const struct streams *);
void streams_close(struct streams *);
