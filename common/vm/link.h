/*
 * The only way between b-vm and its guest: the control channel to it, and the audit channel from
 * it. Each is a numbered series of frames, under a key of its own that is new with every boot.
 * b-guest(1) gives the order of the frames.
 */
#pragma once

#include <poll.h>

#include "common/json/json.h"

enum {
	LINK_VERSION = 1,
	LINK_KEY_SIZE = 32,
	FRAME_MAX = 64 * KiB,
	BACKLOG_MAX = 8 * MiB /* of frames that the other side has not read */
};

/* The disks' serial numbers, and what is on the runtime disk. */
#define DISK_ROOT "root"
#define DISK_RUNTIME "runtime"
#define DISK_WORKSPACE "workspace"
#define DISK_SCRATCH "scratch"
#define RUNTIME_KEY "key"
#define RUNTIME_SEED "seed"
#define RUNTIME_FILE_TOOL "b-file"

enum frame_kind {
	/* Both ways. `value` is a stream; see streams.h. */
	FRAME_DATA,
	FRAME_END,
	FRAME_STOP,
	FRAME_CREDIT,
	/* To the guest. */
	FRAME_ORDER = 16, /* JSON; `value` is 1 if more of it follows */
	FRAME_GO,
	FRAME_SIGNAL, /* for the cell's init */
	FRAME_RESIZE,
	/* From the guest. */
	FRAME_HELLO = 32, /* `value` is LINK_VERSION */
	FRAME_READY,      /* JSON: the evidence, or why there is no cell */
	FRAME_OPEN,       /* a stream to the broker; one byte says which listener took it */
	FRAME_STOPPED,
	FRAME_NO_EXEC, /* `value` is errno */
	FRAME_ENDED,   /* `value` is a wait status; JSON says the rest */
	FRAME_ENTRY,   /* of the writable layer: struct layer_entry, and its path */
	FRAME_CONTENT,
	FRAME_HOLE, /* `value` zeros */
	FRAME_DONE, /* `value` is a status; if that is not ok, the reason */
};

struct frame {
	enum frame_kind kind;
	uint32_t value;
	struct str data; /* good until the next link_turn() */
};

struct layer_entry {
	int64_t size, seconds;
	uint32_t nanoseconds;
	char type, opaque, unused[2];
};

struct channel {
	unsigned char key[LINK_KEY_SIZE];
	uint64_t next;
};

struct channels {
	struct channel control, audit;
};

struct link {
	int in, out;
	struct channel *sending, *receiving;
	struct buf inbox, outbox;
	size_t taken, written; /* of those two */
	bool closed;
};

void channels_start(struct channels *, const unsigned char boot_key[LINK_KEY_SIZE]);

/* Queue a frame of at most FRAME_MAX bytes. */
void link_send(struct link *, enum frame_kind, uint32_t value, struct str data);
size_t link_backlog(const struct link *);
/* Take a frame, if a whole one has come. Fails with STATUS_FORGED unless it is the next, as sent.
 */
bool link_take(struct link *, struct frame *, bool *found);

enum {
	LINK_FDS = 2
};

/* Wait for the link and for `fds`, whose first LINK_FDS are its own; then read and write. */
bool link_turn(struct link *, struct pollfd *fds, size_t count, int timeout_ms);
/* These two block, but fail after so long without progress. -1 is for ever. */
bool link_receive(struct link *, struct frame *, int patience_ms);
bool link_flush(struct link *, int patience_ms);
