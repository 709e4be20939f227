#include <fcntl.h>
#include <sys/utsname.h>

#include "cmd/b-cell/runner.h"

static const char *
os_name(struct arena *arena)
{
	AUTO_BUF struct buf text = { 0 };
	struct str line, name;

	if (!file_read(AT_FDCWD, "/etc/os-release", 64 * KiB, &text))
		return NULL;
	for (struct str rest = buf_str(&text); str_cut(&rest, '\n', &line);)
		if (str_skip(&line, "PRETTY_NAME="))
			return arena_str(arena,
			    str_skip(&line, "\"") && str_cut(&line, '"', &name) ? name : line);
	return NULL;
}

struct json *
system_describe(struct arena *arena, const struct plan *plan)
{
	struct json *system = json_new(arena, JSON_OBJECT),
	            *shared = json_set_new(system, "shared", JSON_ARRAY);
	struct utsname host = { 0 };

	uname(&host);
	json_set_text(system, "arch", host.machine);
	json_set_text(system, "kernel", host.release);
	json_set_text(system, "os", os_name(arena));
	for (const struct plan_step *s = plan->steps; s < plan->steps + plan->n; s++) {
		/* The many small parts of /etc go under one name. */
		const char *path = strncmp(s->path, "/etc/", 5) == 0 ? "/etc" : s->path;

		if ((s->kind == PLAN_HOST_DIRECTORY || s->kind == PLAN_HOST_FILE ||
		        s->kind == PLAN_PROC) &&
		    !json_has_text(shared, path))
			json_push_text(shared, path);
	}
	return system;
}
