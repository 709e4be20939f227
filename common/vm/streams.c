#include "common/vm/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/file.h"

void
streams_add(struct streams *all, uint32_t id, int from, int to)
{
	if (all->n == STREAMS_MAX || (from < 0 && to < 0)) {
		close_fd(&from);
		close_fd(&to);
		link_send(all->link, FRAME_END, id, str(""));
		link_send(all->link, FRAME_STOP, id, str(""));
		return;
	}
	fcntl(from, F_SETFL, O_NONBLOCK);
	fcntl(to, F_SETFL, O_NONBLOCK);
	all->all[all->n++] = (struct stream){ id, from, to, .credit = STREAM_WINDOW };
}

struct stream *
streams_find(struct streams *all, uint32_t id)
{
	for (struct stream *s = all->all; s < all->all + all->n; s++)
		if (s->id == id)
			return s;
	return NULL;
}

static void
stop_writing(struct stream *s)
{
	shutdown(s->to, SHUT_WR); /* a socket is still open as `from` */
	close_fd(&s->to);
	buf_free(&s->pending);
}

static void
give(struct link *link, struct stream *s)
{
	ssize_t n = s->pending.n ? write(s->to, s->pending.p, s->pending.n) : 0;

	if (n > 0) {
		memmove(s->pending.p, s->pending.p + n, s->pending.n -= (size_t)n);
		s->written += n;
		s->owed += (uint32_t)n;
	}
	if (s->owed >= FRAME_MAX) {
		link_send(link, FRAME_CREDIT, s->id, bytes(&s->owed, sizeof(s->owed)));
		s->owed = 0;
	}
	if (n < 0 && errno != EAGAIN)
		link_send(link, FRAME_STOP, s->id, str(""));
	if ((n < 0 && errno != EAGAIN) || (s->ending && s->pending.n == 0))
		stop_writing(s);
}

static void
stop_reading(struct link *link, struct stream *s)
{
	if (s->from >= 0)
		link_send(link, FRAME_END, s->id, str(""));
	close_fd(&s->from);
}

static void
take(struct link *link, struct stream *s)
{
	char block[FRAME_MAX];
	ssize_t n = read(s->from, block, (size_t)min64(s->credit, sizeof(block)));

	if (n > 0) {
		link_send(link, FRAME_DATA, s->id, bytes(block, (size_t)n));
		s->credit -= n;
	} else if (n == 0 || errno != EAGAIN) {
		stop_reading(link, s);
	}
}

/* Frames cross, so one for a stream that has ended is no fault. */
bool
streams_take(struct streams *all, const struct frame *f)
{
	struct stream *s = streams_find(all, f->value);
	uint32_t credit = 0;

	if (s && f->kind == FRAME_STOP) {
		stop_reading(all->link, s);
	} else if (s && f->kind == FRAME_CREDIT) {
		if (f->data.n == sizeof(credit))
			memcpy(&credit, f->data.p, sizeof(credit));
		if (credit == 0 || (s->credit += credit) > STREAM_WINDOW)
			return fail(STATUS_ERROR, "a stream was given credit that was not due");
	} else if (s && s->to < 0) {
		s->ending |= f->kind == FRAME_END;
	} else if (s) {
		if (s->ending || s->pending.n + f->data.n > STREAM_WINDOW)
			return fail(STATUS_ERROR, "a stream was sent more than it had credit for");
		buf_put(&s->pending, f->data);
		s->ending = f->kind == FRAME_END;
		give(all->link, s);
	}
	return true;
}

static void
forget_ended(struct streams *all)
{
	for (size_t i = all->n; i-- > 0;)
		if (all->all[i].id >= FIRST_CONNECTION && all->all[i].from < 0 &&
		    all->all[i].to < 0)
			all->all[i] = all->all[--all->n];
}

bool
streams_turn(struct streams *all, struct pollfd *extra, size_t count, int timeout_ms)
{
	struct pollfd fds[LINK_FDS + STREAMS_EXTRA_FDS + 2 * STREAMS_MAX];
	struct pollfd *ours = fds + LINK_FDS + count;

	forget_ended(all);
	if (link_backlog(all->link) > BACKLOG_MAX)
		return fail(STATUS_ERROR, "the other side has stopped reading");
	for (size_t i = 0; i < count; i++)
		fds[LINK_FDS + i] = extra[i];
	for (size_t i = 0; i < all->n; i++) {
		const struct stream *s = &all->all[i];
		bool has_room = s->credit > 0 && link_backlog(all->link) < STREAM_WINDOW;

		ours[2 * i] = (struct pollfd){ has_room ? s->from : -1, POLLIN, 0 };
		ours[2 * i + 1] = (struct pollfd){ s->pending.n ? s->to : -1, POLLOUT, 0 };
	}
	if (!link_turn(all->link, fds, LINK_FDS + count + 2 * all->n, timeout_ms))
		return false;
	for (size_t i = 0; i < count; i++)
		extra[i] = fds[LINK_FDS + i];
	for (size_t i = 0; i < all->n; i++) {
		if (ours[2 * i].revents && link_backlog(all->link) < BACKLOG_MAX / 2)
			take(all->link, &all->all[i]);
		if (ours[2 * i + 1].revents)
			give(all->link, &all->all[i]);
	}
	return true;
}

static bool
is_output(const struct stream *s)
{
	return s->id == STDOUT_FILENO || s->id == STDERR_FILENO;
}

static void
close_stream(struct stream *s)
{
	close_fd(&s->from);
	stop_writing(s);
}

void
streams_keep_output(struct streams *all)
{
	for (struct stream *s = all->all; s < all->all + all->n; s++)
		if (!is_output(s))
			close_stream(s);
}

bool
streams_drained(const struct streams *all)
{
	for (const struct stream *s = all->all; s < all->all + all->n; s++)
		if (is_output(s) && (s->from >= 0 || s->to >= 0))
			return false;
	return true;
}

void
streams_close(struct streams *all)
{
	while (all->n > 0)
		close_stream(&all->all[--all->n]);
}
