#include "cmd/b-mcp/pins.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/egress/servers.h"
#include "common/ledger/ledger.h"

#define TOOL_PINS "mcp/pins"

enum {
	PINS_VERSION = 1,
	NAME_MOST = 256
};

static int
lock(const struct state *state)
{
	AUTO_CLOSE int dir = state_dir(state, TOOL_PINS);

	return dir >= 0 && (flock(dir, LOCK_EX) == 0 || fail_errno("can't lock the pins"))
	    ? take_fd(&dir)
	    : -1;
}

static struct json *
load(int dir, struct arena *arena, const char *server)
{
	AUTO_BUF struct buf text = { 0 };

	if (!file_read(dir, server, 32 * MiB, &text) && errno == ENOENT)
		return json_new(arena, JSON_OBJECT);

	const struct json *file = json_parse(arena, buf_str(&text));
	if (json_to_int(json_get(file, "v"), 0) == PINS_VERSION &&
	    json_is(json_get(file, "tools"), JSON_OBJECT))
		return json_get(file, "tools");
	error_set(STATUS_ERROR, "the pins of %s can't be read; restore them, or run b-mcp unpin %s",
	    server, server);
	return NULL;
}

static bool
save(int dir, const char *server, struct json *tools)
{
	struct json *file = json_new(tools->arena, JSON_OBJECT);
	AUTO_BUF struct buf text = { 0 };

	json_set_int(file, "v", PINS_VERSION);
	json_set(file, "tools", tools);
	json_write(&text, file);
	buf_putc(&text, '\n');
	return file_put(dir, server, buf_str(&text), 0600, PUT_SYNC) ||
	    fail_errno("can't store the pins of %s", server);
}

struct json *
pins_check(const struct state *state, struct arena *arena, const char *server,
    const struct json *definitions)
{
	AUTO_CLOSE int dir = lock(state);
	struct json *pins = dir < 0 ? NULL : load(dir, arena, server),
	            *verdicts = json_new(arena, JSON_ARRAY);
	size_t before = json_count(pins);

	for (size_t i = 0; pins && i < json_count(definitions); i++) {
		const char *name = json_text_at(json_item(definitions, i), "name");
		struct hex digest = digest_hex(digest_of_json(json_item(definitions, i)));

		if (name && strlen(name) <= NAME_MOST && !json_get(pins, name))
			json_set_text(pins, name, digest.s);
		if (pins->n > TOOL_PINS_MAX) {
			error_set(STATUS_REFUSED,
			    "%s would have over %d pinned tools; b-mcp unpin %s forgets the old "
			    "ones",
			    server, TOOL_PINS_MAX, server);
			return NULL;
		}
		json_push(verdicts,
		    name && streq(json_to_text(json_get(pins, name)), digest.s)
		        ? json_get(pins, name)
		        : json_new(arena, JSON_NULL));
	}
	return pins && (pins->n == before || save(dir, server, pins)) ? verdicts : NULL;
}

bool
pins_forget(const char *server, char **tools)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct json *notice = json_new(&arena, JSON_OBJECT), *pins;
	struct state state;

	if (!server_name_ok(server) || !state_open(&state))
		return false;

	AUTO_CLOSE int dir = lock(&state);
	if (dir < 0 || !(pins = *tools ? load(dir, &arena, server) : json_new(&arena, JSON_OBJECT)))
		return false;
	if (faccessat(dir, server, F_OK, 0) < 0)
		return fail(STATUS_INVALID,
		    "no server named %s has pins; they are in %s/" TOOL_PINS, server, state.path);
	json_set_text(notice, "server", server);
	json_set_new(notice, "tools", *tools ? JSON_ARRAY : JSON_NULL);
	for (; *tools; tools++) {
		if (!json_remove(pins, *tools))
			return fail(STATUS_INVALID, "%s has no pinned tool \"%s\"", server, *tools);
		json_push_text(json_get(notice, "tools"), *tools);
	}
	return state_notice(&state, "unpin", notice) && save(dir, server, pins);
}
