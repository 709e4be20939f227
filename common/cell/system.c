#include <fcntl.h>
#include <sys/utsname.h>

#include "common/cell/evidence.h"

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

/* A record of each package and its version, as the host's package manager keeps it. */
static void
add_packages(const struct snapshots *memory, struct json *system)
{
	static const char *const lists[] = { "/var/lib/dpkg/status",
		"/usr/lib/sysimage/rpm/rpmdb.sqlite", "/var/lib/rpm/rpmdb.sqlite",
		"/lib/apk/db/installed" };
	struct digest digest;

	for (size_t i = 0; i < LEN(lists); i++) {
		AUTO_CLOSE int fd = open(lists[i], O_RDONLY | O_CLOEXEC);

		if (fd >= 0 && file_digest(memory, fd, true, &digest)) {
			struct json *packages = json_set_new(system, "packages", JSON_OBJECT);

			json_set_text(packages, "list", lists[i]);
			json_set_digest(packages, "sha256", digest);
			return;
		}
	}
}

struct json *
system_describe(const struct snapshots *memory, const struct cell *c, struct arena *arena)
{
	struct json *system = json_new(arena, JSON_OBJECT),
	            *shared = json_set_new(system, "shared", JSON_ARRAY);
	struct utsname host = { 0 };

	uname(&host);
	json_set_text(system, "arch", host.machine);
	json_set_text(system, "kernel", host.release);
	if (!c->grant.image[0]) {
		json_set_text(system, "os", os_name(arena));
		add_packages(memory, system);
	}
	for (const struct plan_step *s = c->plan.steps; s < c->plan.steps + c->plan.n; s++) {
		/* The many small parts of /etc go under one name. */
		const char *path = strncmp(s->path, "/etc/", 5) == 0 ? "/etc" : s->path;

		if ((s->kind == PLAN_HOST_DIRECTORY || s->kind == PLAN_HOST_FILE ||
		        s->kind == PLAN_TOOL || s->kind == PLAN_PROC) &&
		    !json_has_text(shared, path))
			json_push_text(shared, path);
	}
	return system;
}
