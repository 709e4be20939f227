#include "common/runner/egress.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/authority/request.h"
#include "common/base/self.h"
#include "common/egress/link.h"
#include "common/secret/vault.h"

enum {
	STOP_MS = 5000
};

static int
write_order(const struct record *r, const struct tripwire *t, struct json *known)
{
	struct json *order = json_new(r->arena, JSON_OBJECT);
	struct json *const parts[] = { json_at(r->json, "decision.grant.egress"),
		json_at(r->json, "decision.grant.models"), json_at(r->json, "decision.domain"),
		(struct json *)t->canaries.plan, known };
	static const char *const names[] = { "egress", "models", "domain", "canaries", "known" };
	AUTO_CLOSE int fd = memfd_create("order", MFD_CLOEXEC);
	AUTO_BUF struct buf text = { 0 };

	for (size_t i = 0; i < LEN(parts); i++)
		if (parts[i])
			json_set(order, names[i], parts[i]);
	json_set(order, "labels", terms_write(r->arena, &label_terms, labels_gathered(r->json)));
	json_write(&text, order);
	return fd >= 0 && pwrite_all(fd, buf_str(&text), 0) ? take_fd(&fd) : -1;
}

/* In a session of its own, so that a terminal's signal leaves it to finish its log. */
static bool
spawn(struct egress *e, const char *path, const int given[LINK_NOTES + 1])
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t how;
	int high[LINK_NOTES + 1];

	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&how);
	posix_spawnattr_setflags(&how, POSIX_SPAWN_SETSID);
	for (int fd = 0; fd <= LINK_NOTES; fd++) {
		high[fd] = fcntl(given[fd], F_DUPFD_CLOEXEC, LINK_NOTES + 1);
		posix_spawn_file_actions_adddup2(&actions, high[fd], fd);
	}
	posix_spawn_file_actions_addclosefrom_np(&actions, LINK_NOTES + 1);

	int failure = posix_spawn(
	    &e->pid, path, &actions, &how, (char *[]){ "b-broker", "--cell", NULL }, environ);
	for (int fd = 0; fd <= LINK_NOTES; fd++)
		close_fd(&high[fd]);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&how);
	e->pid = failure ? 0 : e->pid;
	return !failure ||
	    fail(STATUS_ERROR, "%s: %s; install b-broker beside %s", path, strerror(failure),
	        tool_name());
}

static const struct json *
read_answer(const struct egress *e, struct arena *arena)
{
	AUTO_BUF struct buf text = { 0 };
	enum status status;

	for (ssize_t n; text.n == 0 || text.p[text.n - 1] != '\n'; text.n += (size_t)max64(n, 0))
		if ((n = read(e->control, buf_room(&text, 256 * KiB), 256 * KiB)) == 0 ||
		    (n < 0 && errno != EINTR))
			break;

	const struct json *answer = json_parse(arena, buf_str(&text));
	if (!status_parse(json_text_at(answer, "status"), &status))
		error_set(STATUS_ERROR, "the broker died as it started");
	else if (status != STATUS_OK)
		error_set(status, "%s", json_to_name(arena, json_get(answer, "reason")));
	else
		return answer;
	return NULL;
}

/* A variable that the run has been given stays as it is; but not one that is a secret's. */
static void
add_to_order(const struct json *answer, const struct json *secrets, struct json *order)
{
	const struct json *wanted = json_get(answer, "env");
	struct json *env = json_get(order, "env");
	const char *java = json_text_at(env, "JAVA_TOOL_OPTIONS");

	for (size_t i = 0; i < json_count(wanted); i++)
		if (!json_get(env, wanted->members[i].key.p))
			json_set(env, wanted->members[i].key.p, json_item(wanted, i));
	if (java)
		json_set_text(env, "JAVA_TOOL_OPTIONS",
		    arena_printf(
		        order->arena, "%s %s", json_text_at(wanted, "JAVA_TOOL_OPTIONS"), java));
	for (size_t i = 0; i < json_count(secrets); i++) {
		const char *name = json_to_text(json_item(secrets, i));

		json_set_text(env, name, arena_printf(order->arena, PLACEHOLDER "%s", name));
	}
	json_set(order, "broker", json_get(answer, "files"));
}

static bool
load_revealable(
    struct egress *e, const struct store *store, struct arena *arena, const struct json *names)
{
	AUTO_CLOSE int vault =
	    json_count(names) ? openat(store->state.fd, VAULT, O_PATH | O_CLOEXEC) : -1;
	struct secret s;

	for (size_t i = 0; i < json_count(names); i++) {
		if (!secret_load(vault, arena, json_to_text(json_item(names, i)), &s))
			return false;
		scrubber_add(&e->revealable, arena, s.value);
	}
	return true;
}

bool
egress_start(struct egress *e, const struct store *store, const struct record *r,
    const struct tripwire *t, struct json *known, struct json *order)
{
	const struct json *grant = json_at(r->json, "decision.grant.egress"), *answer;
	const char *path = grant ? tool_path(r->arena, "b-broker") : NULL;
	int pair[2];

	if (!grant)
		return true;

	AUTO_CLOSE int input = write_order(r, t, known),
	               null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	if (!path || input < 0 || null < 0 || (e->calls = nameless_file(store, O_APPEND)) < 0 ||
	    (e->notes = nameless_file(store, O_APPEND)) < 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno("can't start the broker");
	e->control = pair[0];

	bool started =
	    spawn(e, path, (int[]){ input, null, STDERR_FILENO, pair[1], e->calls, e->notes });
	close_fd(&pair[1]);
	if (!started || !(answer = read_answer(e, r->arena)))
		return false;
	add_to_order(answer, json_get(grant, "secrets"), order);
	return load_revealable(e, store, r->arena, json_get(grant, "reveal"));
}

bool
egress_attach(struct egress *e, struct cell *c)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(c->listeners))];
	} rights = { { CMSG_LEN(sizeof(c->listeners)), SOL_SOCKET, SCM_RIGHTS } };
	struct iovec data = { &c->init, sizeof(c->init) };
	struct msghdr message = { .msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = sizeof(rights) };

	memcpy(CMSG_DATA(&rights.header), c->listeners, sizeof(c->listeners));

	bool ok = !e->pid || sendmsg(e->control, &message, MSG_NOSIGNAL) > 0 ||
	    fail_errno("can't reach the broker");
	close_fd(&c->listeners[0]);
	close_fd(&c->listeners[1]);
	return ok;
}

static void
reap(struct egress *e)
{
	while (waitpid(e->pid, &e->status, 0) < 0 && errno == EINTR)
		continue;
	e->ended = true;
}

bool
egress_halted(struct egress *e)
{
	if (e->pid && !e->ended && poll(&(struct pollfd){ e->control, POLLIN, 0 }, 1, 0) > 0)
		reap(e);
	return e->ended && e->status == 0;
}

bool
egress_stop(struct egress *e)
{
	int ready;

	if (!e->pid || e->ended)
		return e->status == 0;
	shutdown(e->control, SHUT_WR);
	while ((ready = poll(&(struct pollfd){ e->control, POLLRDHUP, 0 }, 1, STOP_MS)) < 0 &&
	    errno == EINTR)
		continue;
	if (ready <= 0)
		kill(e->pid, SIGKILL);
	reap(e);
	return e->status == 0;
}

void
egress_close(struct egress *e)
{
	egress_stop(e);
	close_fd(&e->control);
	close_fd(&e->calls);
	close_fd(&e->notes);
}
