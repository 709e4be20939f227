/* One order: build its cell, check it, carry its streams, and send back what it changed. */
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cmd/b-guest/guest.h"
#include "common/base/clock.h"
#include "common/cell/meter.h"
#include "common/vm/streams.h"

enum {
	TICK_MS = 100
};

struct job {
	struct guest *guest;
	struct json *order;
	int inputs;
	struct cell cell;
	struct caches caches; /* none */
	struct meter meter;
	struct streams streams;
	uint32_t connections;
	struct report end;
	bool ended;
};

static void
send_json(struct link *link, enum frame_kind kind, uint32_t value, const struct json *json)
{
	AUTO_BUF struct buf text = { 0 };

	json_write(&text, json);
	link_send(link, kind, value, buf_str(&text));
}

/* What comes before it was meant for the last run, and crossed with that one's end. */
static struct json *
receive_order(struct link *link, struct arena *arena)
{
	AUTO_BUF struct buf text = { 0 };
	struct frame f;

	do {
		if (!link_receive(link, &f, -1))
			return NULL;
		if (f.kind == FRAME_ORDER)
			buf_put(&text, f.data);
	} while (f.kind != FRAME_ORDER || f.value);
	return json_parse(arena, buf_str(&text));
}

static bool
set_clock(const struct json *order)
{
	int64_t us = json_to_int(json_at(order, "guest.time_us"), 0);

	return clock_settime(
	           CLOCK_REALTIME, &(struct timespec){ us / 1000000, us % 1000000 * 1000 }) == 0 ||
	    fail_errno("can't set the clock");
}

static bool
prepare(struct job *j)
{
	struct guest *g = j->guest;
	const char *inputs = arena_printf(
	    j->order->arena, "store/layers/%s", json_text_at(j->order, "guest.inputs"));

	if (!set_clock(j->order) || !guest_mount(g, json_text_at(j->order, "guest.disk")) ||
	    !order_clock(j->order))
		return false;
	if (!json_count(json_get(j->order, "image"))) {
		AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);

		order_find_exe(root, CELL_PATH, j->order);
	}
	j->inputs = openat(g->store.state.fd, inputs, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return j->inputs >= 0 || fail_errno("the workspace disk has no %s", inputs);
}

static bool
build(struct job *j, struct json *evidence)
{
	struct guest *g = j->guest;
	struct cell *c = &j->cell;
	struct digest exe;

	if (!prepare(j) || !cell_begin_for(c, &g->store, &g->plan, j->order) ||
	    !layer_prepare(c->upper, j->inputs, !c->grant.layers[0]) || !cell_order(c, j->order))
		return false;
	json_set(evidence, "system", system_describe(&g->snapshots, c, evidence->arena));
	if (!cell_await_ready(c) || !cell_expose_to_oom(c) ||
	    !cell_observe(c, json_set_new(evidence, "isolation", JSON_OBJECT)))
		return false;
	json_set_text(evidence, "path", c->grant.exe);
	if (exe_hash(&g->snapshots, c, &exe))
		json_set_digest(evidence, "exe", exe);
	else
		json_set_int(evidence, "errno", errno);
	return true;
}

static bool
announce(struct job *j)
{
	struct json *evidence = json_new(j->order->arena, JSON_OBJECT);

	j->cell.missing = WALL_COUNT;
	bool built = build(j, evidence);
	if (!built) {
		json_set_text(evidence, "status", status_name(error_status()));
		json_set_text(evidence, "reason", error_text());
		if (j->cell.missing < WALL_COUNT)
			json_set_text(evidence, "wall", wall_names[j->cell.missing]);
	}
	send_json(&j->guest->link, FRAME_READY, 0, evidence);
	return built;
}

static bool
take_frame(struct job *j, const struct frame *f)
{
	if (f->kind == FRAME_SIGNAL && !j->ended)
		kill(j->cell.init, (int)f->value);
	if (f->kind == FRAME_RESIZE && f->data.n == sizeof(struct winsize))
		ioctl(j->cell.terminal, TIOCSWINSZ, f->data.p);
	return f->kind > FRAME_CREDIT || streams_take(&j->streams, f);
}

/* We keep the reading end of its input, to learn afterwards how much it left. */
static void
join_streams(struct job *j)
{
	struct cell *c = &j->cell;

	j->streams.link = &j->guest->link;
	if (c->terminal >= 0) {
		dup3(c->terminal, c->ours[STDIN_FILENO], O_CLOEXEC);
		dup3(c->terminal, c->ours[STDOUT_FILENO], O_CLOEXEC);
	}
	streams_add(&j->streams, STDIN_FILENO, -1, take_fd(&c->ours[STDIN_FILENO]));
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		close_fd(&c->theirs[fd]);
		streams_add(&j->streams, (uint32_t)fd, take_fd(&c->ours[fd]), -1);
	}
}

static bool
await_release(struct job *j)
{
	struct frame f = { .kind = FRAME_ORDER };

	while (f.kind != FRAME_GO)
		if (!link_receive(&j->guest->link, &f, -1) || !take_frame(j, &f))
			return false;
	meter_start(&j->meter, &j->cell, &j->caches);
	cell_release(&j->cell);
	return true;
}

static void
tell_end(struct job *j)
{
	struct json *end = json_new(j->order->arena, JSON_OBJECT);
	int in_pipe = 0;

	ioctl(j->cell.theirs[STDIN_FILENO], FIONREAD, &in_pipe);
	json_set_int(end, "taken", streams_find(&j->streams, STDIN_FILENO)->written - in_pipe);
	json_set_bool(end, "timed_out", j->end.kind == REPORT_TIMED_OUT);
	json_set_bool(end, "cancelled", j->end.kind == REPORT_CANCELLED);
	meter_finish(&j->meter, &j->end, end);
	send_json(&j->guest->link, FRAME_ENDED, (uint32_t)j->end.value, end);
	streams_keep_output(&j->streams);
	j->ended = true;
}

static bool
take_report(struct job *j)
{
	pid_t sender;

	if (!cell_receive(&j->cell, &j->end, &sender))
		return false;
	if (j->end.kind == REPORT_NO_EXEC)
		link_send(&j->guest->link, FRAME_NO_EXEC, (uint32_t)j->end.value, str(""));
	else if (j->end.kind == REPORT_STOPPED)
		link_send(&j->guest->link, FRAME_STOPPED, 0, str(""));
	else if (j->end.kind >= REPORT_ENDED && sender == j->cell.init)
		tell_end(j);
	return true;
}

static void
take_connection(struct job *j, char listener)
{
	int fd = accept4(j->cell.listeners[(int)listener], NULL, NULL, SOCK_CLOEXEC);

	if (fd < 0)
		return;

	uint32_t id = FIRST_CONNECTION + j->connections++;
	link_send(&j->guest->link, FRAME_OPEN, id, bytes(&listener, 1));
	streams_add(&j->streams, id, fd, fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

static bool
take_turn(struct job *j)
{
	const struct cell *c = &j->cell;
	bool listening = !j->ended && j->streams.n + LEN(c->listeners) <= STREAMS_MAX;
	struct pollfd fds[] = { { listening ? c->listeners[0] : -1, POLLIN, 0 },
		{ listening ? c->listeners[1] : -1, POLLIN, 0 },
		{ j->ended ? -1 : c->channel, POLLIN, 0 } };
	struct frame f;

	for (bool found = true; found;)
		if (!link_take(&j->guest->link, &f, &found) || (found && !take_frame(j, &f)))
			return false;
	if (!streams_turn(&j->streams, fds, LEN(fds), TICK_MS))
		return false;
	for (char i = 0; i < (char)LEN(c->listeners); i++)
		if (fds[(int)i].revents)
			take_connection(j, i);
	if (!j->ended && !meter_check(&j->meter))
		kill(c->init, SIGNAL_KILL_ALL);
	return !fds[2].revents || take_report(j);
}

static bool
run(struct job *j)
{
	struct link *link = &j->guest->link;

	join_streams(j);
	if (!await_release(j))
		return false;
	while (!j->ended || !streams_drained(&j->streams))
		if (!take_turn(j))
			return false;
	if (layer_send(link, j->cell.upper, j->inputs))
		link_send(link, FRAME_DONE, STATUS_OK, str(""));
	else
		link_send(link, FRAME_DONE, error_status(), str(error_text()));
	return true;
}

bool
serve_order(struct guest *g)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct job j = { g, receive_order(&g->link, &arena), .inputs = -1, .meter.proc = -1 };

	cell_clear(&j.cell);

	bool ok = j.order && (!announce(&j) || run(&j)) && link_flush(&g->link, -1);
	streams_close(&j.streams);
	close_fd(&j.meter.proc);
	close_fd(&j.inputs);
	cell_dispose(&j.cell, &g->store);
	return ok;
}
