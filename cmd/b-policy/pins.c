/* The files that a manifest pins: {GROUP: {NAME: SHA-256}}. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cmd/b-policy/signed.h"
#include "common/base/dir.h"
#include "common/base/error.h"
#include "common/base/self.h"
#include "common/record/scanner.h"

#define CURE "if that is meant, pin it with \"b-policy manifest\""
#define CHECKED_FILE "tools-checked"

const char *
rule_scanner(const struct rule *rule)
{
	return json_to_text(json_item(json_at(rule->grant, "admit.scanner"), 0));
}

/* Not b-cell.old, nor b-run~. */
static bool
is_tool(const char *name)
{
	struct str rest = str(name);

	return str_skip(&rest, "b-") &&
	    strspn(rest.p, "abcdefghijklmnopqrstuvwxyz0123456789-") == rest.n;
}

/* {NAME: null}, of all that lie beside this program, which is where one tool looks for another. */
static struct json *
list_tools(struct arena *arena)
{
	const char *dir = tool_path(arena, "");
	AUTO_CLOSEDIR DIR *d = dir ? dir_open(AT_FDCWD, dir) : NULL;
	struct json *tools = json_new(arena, JSON_OBJECT);

	for (const char *name; d && (name = dir_next(d));)
		if (is_tool(name))
			json_set_new(tools, arena_str(arena, str(name)), JSON_NULL);
	if (d && !errno)
		return tools;
	error_set_errno("can't list the tools in %s", dir ? dir : "/proc/self/exe");
	return NULL;
}

static bool
hash_file(const char *path, struct digest *sha256)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat st;

	return (fd >= 0 && fstat(fd, &st) == 0 &&
	           digest_copy(fd, -1, &(int64_t){ st.st_size }, sha256)) ||
	    fail(STATUS_UNSEALED, "can't read %s: %s; install it", path, strerror(errno));
}

static bool
pin(struct json *group, const char *name, const char *path)
{
	struct digest sha256;

	if (!path || !hash_file(path, &sha256))
		return fail_wrap(STATUS_INVALID, "can't pin %s", name);
	json_set_digest(group, name, sha256);
	return true;
}

struct json *
pins_make(const struct policy *p)
{
	struct json *files = json_new(p->arena, JSON_OBJECT), *tools = list_tools(p->arena),
	            *scanners = json_set_new(files, "scanners", JSON_OBJECT);

	if (!tools)
		return NULL;
	json_set(files, "tools", tools);
	for (size_t i = 0; i < tools->n; i++) {
		const char *name = tools->members[i].key.p;

		if (!pin(tools, name, tool_path(p->arena, name)))
			return NULL;
	}
	for (const struct rule *rule = p->rules; rule <= p->rules + p->count; rule++) {
		const char *name = rule_scanner(rule);

		if (name && !json_get(scanners, name) &&
		    !pin(scanners, name, scanner_find(p->arena, name)))
			return NULL;
	}
	return files;
}

static bool
is_as_pinned(const struct statement *s, const char *path, const struct json *pinned)
{
	struct digest sha256;

	return hash_file(path, &sha256) &&
	    (streq(digest_hex(sha256).s, json_to_text(pinned)) ||
	        fail(STATUS_UNSEALED, "%s is not the file that %s pins; " CURE, path, s->path));
}

/*
 * A digest of the pins, and of all that stat(2) says which a change to one of the files would
 * change. Only the clock can set a ctime. False if a file might yet change and keep its own.
 */
static bool
fingerprint(struct arena *arena, const struct json *tools, struct digest *sum)
{
	struct digest pins = digest_of_json(tools);
	char boot[BOOT_ID_SIZE];
	struct hasher h;
	struct stat st;

	if (!boot_id(boot))
		return false;
	hash_start(&h);
	hash_add(&h, digest_bytes(&pins));
	hash_add(&h, bytes(boot, sizeof(boot)));
	for (size_t i = 0; i < tools->n; i++) {
		if (stat(tool_path(arena, tools->members[i].key.p), &st) < 0 ||
		    changed_just_now(st.st_ctim))
			return false;

		const int64_t facts[] = { (int64_t)st.st_dev, (int64_t)st.st_ino, st.st_size,
			st.st_ctim.tv_sec, st.st_ctim.tv_nsec };
		hash_add(&h, bytes(facts, sizeof(facts)));
	}
	*sum = hash_end(&h);
	return true;
}

static bool
hash_tools(struct arena *arena, const struct statement *s, const struct json *tools)
{
	for (size_t i = 0; i < tools->n; i++)
		if (!is_as_pinned(
		        s, tool_path(arena, tools->members[i].key.p), json_item(tools, i)))
			return false;
	return true;
}

static bool
hash_tools_if_changed(struct arena *arena, const struct statement *s, const struct json *tools)
{
	AUTO_BUF struct buf checked = { 0 };
	struct digest before, after;
	char state[PATH_MAX];

	if (!state_locate(state) || !fingerprint(arena, tools, &before))
		return hash_tools(arena, s, tools);

	const char *path = arena_printf(arena, "%s/" POLICY_STATE "/" CHECKED_FILE, state);
	if (file_read(AT_FDCWD, path, sizeof(before), &checked) &&
	    str_eq(buf_str(&checked), digest_bytes(&before)))
		return true;
	if (!hash_tools(arena, s, tools))
		return false;
	if (fingerprint(arena, tools, &after) && digest_eq(before, after))
		file_put_path(path, digest_bytes(&after), 0600, 0);
	return true;
}

bool
pins_hold_for_tools(struct arena *arena, const struct statement *s, bool thorough)
{
	static const char *const groups[] = { "tools", "scanners", "vm", NULL };
	const char *unknown = json_unknown_key(s->files, groups);
	const struct json *tools = json_get(s->files, "tools"), *present = list_tools(arena);

	if (unknown || !json_is(tools, JSON_OBJECT))
		return fail(STATUS_UNSEALED,
		    "%s: this version can't check its \"%.60s\"; make it again with \"b-policy "
		    "manifest\"",
		    s->path, unknown ? unknown : "tools");
	for (size_t i = 0; i < json_count(present); i++) {
		const char *name = present->members[i].key.p;

		if (!json_get(tools, name))
			return fail(STATUS_UNSEALED, "%s is not in %s; " CURE,
			    tool_path(arena, name), s->path);
	}
	return present && (thorough ? hash_tools : hash_tools_if_changed)(arena, s, tools);
}

bool
pins_give_to_grants(struct policy *p, const struct statement *s, bool thorough)
{
	struct json *compared = json_new(p->arena, JSON_OBJECT);

	for (const struct rule *rule = p->rules; rule <= p->rules + p->count; rule++) {
		const char *name = rule_scanner(rule), *path;

		if (!name)
			continue;

		struct json *pinned = json_get(json_get(s->files, "scanners"), name);
		if (!json_to_text(pinned))
			return fail(
			    STATUS_UNSEALED, "the scanner %s is not in %s; " CURE, name, s->path);
		if (thorough && !json_get(compared, name) &&
		    (!(path = scanner_find(p->arena, name)) || !is_as_pinned(s, path, pinned)))
			return false;
		json_set(compared, name, pinned);
		json_set(json_get(rule->grant, "admit"), "scanner_sha256", pinned);
		if (rule->sandbox_grant)
			json_set(json_get(rule->sandbox_grant, "admit"), "scanner_sha256", pinned);
	}
	return true;
}
