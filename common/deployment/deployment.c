#include "common/deployment/deployment.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/deployment/roots.h"

#define SECOND ((int64_t)1000)
#define DAY (86400 * SECOND)

const char *const vm_image_names[VM_IMAGES] = { "kernel", "modules", "root", "firmware" };

enum key {
	KEY_IMAGE,
	KEY_DIGEST = KEY_IMAGE + VM_IMAGES,
	KEY_WORKSPACE = KEY_DIGEST + VM_IMAGES,
	/* The rest have defaults. */
	KEY_ACCEL,
	KEY_MEMORY,
	KEY_CPUS,
	KEY_DISK,
	KEY_LIFETIME,
	KEY_REUSE,
	KEY_QEMU,
	KEY_COUNT
};

static const struct {
	const char *name, *wants;
} keys[KEY_COUNT] = {
	{ "kernel", "a path" },
	{ "modules", "a path" },
	{ "root", "a path" },
	{ "firmware", "a path" },
	{ "kernel_sha256", "the 64 digits that sha256sum prints" },
	{ "modules_sha256", "the 64 digits that sha256sum prints" },
	{ "root_sha256", "the 64 digits that sha256sum prints" },
	{ "firmware_sha256", "the 64 digits that sha256sum prints" },
	{ "workspace", "a path that starts with /" },
	{ "accel", "kvm or tcg" },
	{ "memory", "a whole number of MiB from 256MiB to 256GiB, such as 512MiB" },
	{ "cpus", "a number from 1 to 64" },
	{ "disk", "a size from 64MiB to 1TiB, such as 4GiB" },
	{ "lifetime", "a time from 10s to 30d, such as 90m" },
	{ "reuse", "yes or no" },
	{ "qemu", "a path that starts with /" },
};

struct reader {
	struct arena *arena;
	struct deployment *d;
	const char *name; /* as the operator wrote it */
	int line, set_on[KEY_COUNT];
};

bool
deployment_may_trust(int fd, const char *path)
{
	struct stat st;

	if (fstat(fd, &st) < 0)
		return fail_errno("%s", path);
	if (!S_ISREG(st.st_mode))
		return fail(STATUS_INVALID, "%s is not a regular file; name one", path);
	if (st.st_uid != 0 && st.st_uid != geteuid())
		return fail(STATUS_INVALID,
		    "%s belongs to user %u, who could change it; chown it to yourself or root",
		    path, st.st_uid);
	return !(st.st_mode & (S_IWGRP | S_IWOTH)) ||
	    fail(STATUS_INVALID, "%s can be changed by other users (mode %04o); chmod go-w it",
	        path, st.st_mode & 07777);
}

int
deployment_open(const char *path)
{
	AUTO_CLOSE int fd = -1;
	struct stat st;

	/* To open a device may be to start it. */
	if (stat(path, &st) == 0 && !S_ISREG(st.st_mode))
		error_set(STATUS_INVALID, "%s is not a regular file; name one", path);
	else if ((fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)) < 0)
		error_set(STATUS_INVALID, "%s: %s; \"b-vm build\" makes a guest's files", path,
		    strerror(errno));
	return fd >= 0 && deployment_may_trust(fd, path) ? take_fd(&fd) : -1;
}

static bool
choose(const char *value, const char *yes, const char *no, bool *choice)
{
	*choice = text_is_word(str(value), yes);
	return *choice || text_is_word(str(value), no);
}

static bool
between(int64_t n, int64_t least, int64_t most)
{
	return n >= least && n <= most;
}

static bool
store(struct deployment *d, enum key key, const char *value)
{
	switch (key) {
	case KEY_WORKSPACE:
		d->workspaces[d->workspace_count] = value;
		return *value == '/';
	case KEY_ACCEL:
		return choose(value, "kvm", "tcg", &d->kvm);
	case KEY_MEMORY:
		return size_parse(value, &d->memory) && between(d->memory, 256 * MiB, 256 * GiB) &&
		    d->memory % MiB == 0;
	case KEY_CPUS:
		return text_to_int(str(value), &d->cpus) && between(d->cpus, 1, 64);
	case KEY_DISK:
		return size_parse(value, &d->disk) && between(d->disk, 64 * MiB, 1024 * GiB);
	case KEY_LIFETIME:
		return duration_parse(value, &d->lifetime_ms) &&
		    between(d->lifetime_ms, 10 * SECOND, 30 * DAY);
	case KEY_REUSE:
		return choose(value, "yes", "no", &d->reuse);
	case KEY_QEMU:
		d->qemu = value;
		return *value == '/';
	default:
		if (key >= KEY_DIGEST)
			return digest_parse_typed(str(value), &d->images[key - KEY_DIGEST].sha256);
		d->images[key - KEY_IMAGE].path = value;
		return true;
	}
}

static bool
find_key(struct arena *arena, struct str word, enum key *key)
{
	struct nearest near = { .wrong = arena_str(arena, word) };

	for (*key = 0; *key < KEY_COUNT; ++*key) {
		if (text_is_word(word, keys[*key].name))
			return true;
		nearest_offer(&near, keys[*key].name);
	}
	return fail(
	    STATUS_INVALID, "unknown key \"%.60s\"; the nearest is %s", near.wrong, near.best);
}

static bool
read_line(struct reader *r, struct str line)
{
	struct deployment *d = r->d;
	struct str word;
	enum key key;

	if (!line.n || *line.p == '#')
		return true;
	if (memchr(line.p, '\0', line.n))
		return fail(STATUS_INVALID, "this is not text; name a deployment file");
	if (str_skip(&line, "export ") || str_skip(&line, "export\t"))
		return fail(STATUS_INVALID, "no shell reads this file; leave out \"export\"");
	if (!str_cut(&line, '=', &word))
		return fail(
		    STATUS_INVALID, "there is no \"=\"; write key=value, or # and a comment");
	if (!find_key(r->arena, text_trim(word), &key))
		return false;

	const char *name = keys[key].name, *value = arena_str(r->arena, text_trim(line));
	if (r->set_on[key] && key != KEY_WORKSPACE)
		return fail(
		    STATUS_INVALID, "%s is already set on line %d; keep one", name, r->set_on[key]);
	r->set_on[key] = r->line;
	if (!deployment_is_literal(value))
		return fail_wrap(STATUS_INVALID, "%s", name);
	if (!*value || strlen(value) >= PATH_MAX || !store(d, key, value))
		return fail(STATUS_INVALID, "%s can't be \"%.80s\"; write %s", name, value,
		    keys[key].wants);
	return key != KEY_WORKSPACE ||
	    deployment_root_add(r->arena, d->workspaces, d->workspace_count++) ||
	    fail_wrap(STATUS_INVALID, "%s", name);
}

static bool
read_lines(struct reader *r, struct str text)
{
	if (text_is_utf16(text))
		return fail(STATUS_INVALID, "%s is UTF-16; save it as UTF-8", r->name);
	for (struct str line; str_cut(&text, '\n', &line);) {
		r->line++;
		line = text_trim(line);
		/* Otherwise a comment would hide what an editor shows as the next line. */
		if (memchr(line.p, '\r', line.n))
			return fail(STATUS_INVALID,
			    "%s:%d: a line ends in CR alone; save the file with LF or CRLF",
			    r->name, r->line);
		if (!read_line(r, line))
			return fail_wrap(STATUS_INVALID, "%s:%d", r->name, r->line);
	}
	for (enum key key = 0; key <= KEY_WORKSPACE; key++)
		if (!r->set_on[key])
			return fail(STATUS_INVALID,
			    "%s has no %s= line; add one with %s, or make the file with \"b-vm "
			    "build\"",
			    r->name, keys[key].name, keys[key].wants);
	return true;
}

/* A workspace is hostile, and exports write there. */
static bool
find_files(struct reader *r)
{
	struct deployment *d = r->d;

	if (!(d->path = deployment_outside(r->arena, d, r->name)))
		return false;

	int folder = (int)(path_last_part(d->path) - d->path);
	for (enum vm_image i = 0; i < VM_IMAGES; i++) {
		const char *path = d->images[i].path;

		if (*path != '/')
			path = arena_printf(r->arena, "%.*s%s", folder, d->path, path);
		if (!(d->images[i].path = deployment_outside(r->arena, d, path)))
			return fail_wrap(STATUS_INVALID, "%s:%d: %s", r->name,
			    r->set_on[KEY_IMAGE + i], vm_image_names[i]);
	}
	return deployment_outside(r->arena, d, d->qemu) ||
	    fail_wrap(STATUS_INVALID, "%s: qemu", r->name);
}

static bool
read_file(const char *path, struct buf *text)
{
	AUTO_CLOSE int fd = deployment_open(path);

	if (fd < 0)
		return false;
	if (read_rest(fd, DEPLOYMENT_FILE_MAX, text))
		return true;
	if (errno == EFBIG)
		return fail(STATUS_INVALID,
		    "%s is larger than 64 KiB; name the deployment file, not an image", path);
	return fail_errno("%s", path);
}

bool
deployment_read(struct arena *arena, const char *path, struct deployment *d)
{
	struct reader r = { .arena = arena, .d = d, .name = path };
	AUTO_BUF struct buf text = { 0 };

	*d = (struct deployment){
		.qemu = "/usr/bin/qemu-system-x86_64",
		.workspaces = arena_alloc(arena, DEPLOYMENT_ROOTS_MAX + 1, sizeof(*d->workspaces)),
		.kvm = true,
		.reuse = true,
		.memory = 512 * MiB,
		.disk = 4 * GiB,
		.cpus = 1,
		.lifetime_ms = SECOND * 60 * 90,
	};
	if (!read_file(path, &text))
		return false;
	d->sha256 = digest_of(buf_str(&text));
	buf_putc(&text, '\n');
	return read_lines(&r, buf_str(&text)) && find_files(&r);
}
