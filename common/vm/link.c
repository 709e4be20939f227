/* On the wire, a frame is its header, its data, and a keyed BLAKE2b of both. */
#include "common/vm/link.h"

#include <errno.h>
#include <inttypes.h>
#include <sodium.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/error.h"

enum {
	TAG_SIZE = 32,
	READ_SIZE = 4 * FRAME_MAX
};

/* Both ends are x86-64, so these are little-endian. */
struct header {
	uint64_t number;
	uint32_t kind, value;
	uint64_t size;
};

static void
tag_of(unsigned char tag[TAG_SIZE], struct str text, const unsigned char *key)
{
	crypto_generichash(
	    tag, TAG_SIZE, (const unsigned char *)text.p, text.n, key, LINK_KEY_SIZE);
}

void
channels_start(struct channels *c, const unsigned char boot_key[LINK_KEY_SIZE])
{
	*c = (struct channels){ 0 };
	tag_of(c->control.key, str("control"), boot_key);
	tag_of(c->audit.key, str("audit"), boot_key);
}

void
link_send(struct link *l, enum frame_kind kind, uint32_t value, struct str data)
{
	struct header header = { l->sending->next++, kind, value, data.n };
	unsigned char tag[TAG_SIZE];
	size_t start = l->outbox.n;

	buf_put(&l->outbox, bytes(&header, sizeof(header)));
	buf_put(&l->outbox, data);
	tag_of(tag, str_from(buf_str(&l->outbox), start), l->sending->key);
	buf_put(&l->outbox, bytes(tag, sizeof(tag)));
}

size_t
link_backlog(const struct link *l)
{
	return l->outbox.n - l->written;
}

bool
link_take(struct link *l, struct frame *f, bool *found)
{
	struct str rest = str_from(buf_str(&l->inbox), l->taken);
	unsigned char tag[TAG_SIZE];
	struct header header = { 0 };

	if (rest.n >= sizeof(header))
		memcpy(&header, rest.p, sizeof(header));
	if (header.size > FRAME_MAX)
		return fail(STATUS_FORGED, "a frame is over the limit of %d bytes", FRAME_MAX);

	struct str covered = bytes(rest.p, sizeof(header) + header.size);
	if (!(*found = rest.n >= covered.n + TAG_SIZE))
		return !l->closed || fail(STATUS_ERROR, "the channel has closed");
	tag_of(tag, covered, l->receiving->key);
	if (crypto_verify_32(tag, (const unsigned char *)rest.p + covered.n) != 0)
		return fail(STATUS_FORGED, "a frame was not made with this boot's key");
	if (header.number != l->receiving->next)
		return fail(STATUS_FORGED,
		    "frame %" PRIu64 " came in place of frame %" PRIu64 ": it was %s",
		    header.number, l->receiving->next,
		    header.number < l->receiving->next ? "replayed" : "sent out of order");
	l->receiving->next++;
	l->taken += covered.n + TAG_SIZE;
	*f = (struct frame){ header.kind, header.value, str_from(covered, sizeof(header)) };
	return true;
}

static void
drop_front(struct buf *b, size_t *count)
{
	if (*count)
		memmove(b->p, b->p + *count, b->n -= *count);
	*count = 0;
}

static void
write_some(struct link *l)
{
	ssize_t n;

	while (link_backlog(l) &&
	    (n = write(l->out, l->outbox.p + l->written, link_backlog(l))) != 0) {
		if (n < 0 && errno == EAGAIN)
			break;
		/* With no reader, what the other side said last is still to be read. */
		l->written += n < 0 ? link_backlog(l) : (size_t)n;
	}
	if (l->written >= link_backlog(l))
		drop_front(&l->outbox, &l->written);
}

bool
link_turn(struct link *l, struct pollfd *fds, size_t count, int timeout_ms)
{
	size_t before = link_backlog(l);

	drop_front(&l->inbox, &l->taken);
	write_some(l);
	fds[0] = (struct pollfd){ l->closed || l->inbox.n > READ_SIZE ? -1 : l->in, POLLIN, 0 };
	fds[1] = (struct pollfd){ link_backlog(l) ? l->out : -1, POLLOUT, 0 };
	if (poll(fds, count, before > link_backlog(l) ? 0 : timeout_ms) < 0 && errno != EINTR)
		return fail_errno("poll");
	if (fds[0].revents) {
		ssize_t n = read(l->in, buf_room(&l->inbox, READ_SIZE), READ_SIZE);

		l->inbox.n += (size_t)max64(n, 0);
		l->closed = n == 0 || (n < 0 && errno != EAGAIN);
	}
	return true;
}

static bool
turn_until(struct link *l, int64_t start, int patience_ms)
{
	struct pollfd fds[LINK_FDS];
	int64_t left = start + patience_ms - monotonic_ms();

	if (patience_ms >= 0 && left <= 0)
		return fail(STATUS_ERROR, "there was no answer in %d s", patience_ms / 1000);
	return link_turn(l, fds, LEN(fds), patience_ms < 0 ? -1 : (int)left);
}

bool
link_receive(struct link *l, struct frame *f, int patience_ms)
{
	bool found = false;

	for (int64_t start = monotonic_ms(); !found;)
		if (!link_take(l, f, &found) || (!found && !turn_until(l, start, patience_ms)))
			return false;
	return true;
}

bool
link_flush(struct link *l, int patience_ms)
{
	for (int64_t start = monotonic_ms(); link_backlog(l);)
		if (!turn_until(l, start, patience_ms))
			return false;
	return true;
}
