/* What each setting is called, and how its value is spelled. */
#include "cmd/b-policy/settings.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/authority/url.h"
#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/path.h"
#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/crypto/vkey.h"
#include "common/egress/servers.h"
#include "common/http/url.h"
#include "common/record/cell.h"
#include "common/secret/vault.h"

#define DAY ((int64_t)24 * 3600 * 1000)
#define CHOICES(...) .choices = ((const char *const[]){ __VA_ARGS__, NULL })

const struct setting settings[] = {
	{ "cell", "timeout", KIND_DURATION, "1h", 1, 30 * DAY, .choices = NULL },
	{ "cell", "cpu", KIND_DURATION, NULL, 1000, 3650 * DAY, .choices = NULL },
	{ "cell", "cpu_share", KIND_COUNT, NULL, 1, 100000, .choices = NULL },
	{ "cell", "memory", KIND_SIZE, NULL, MiB, JSON_INT_MAX, .choices = NULL },
	{ "cell", "processes", KIND_COUNT, "4096", 1, 1 << 22, .choices = NULL },
	{ "cell", "descriptors", KIND_COUNT, "65536", 8, 1 << 20, .choices = NULL },
	{ "cell", "file_size", KIND_SIZE, NULL, 0, JSON_INT_MAX, .choices = NULL },
	{ "cell", "disk", KIND_SIZE, "64GiB", MiB, JSON_INT_MAX, .choices = NULL },
	{ "cell", "stream_size", KIND_SIZE, "64MiB", 0, JSON_INT_MAX, .choices = NULL },
	{ "cell", "seccomp", KIND_CHOICE, "strict", CHOICES("strict", "compat") },
	{ "cell", "network", KIND_CHOICE, "none", CHOICES("none", "host") },
	{ "cell", "layer", KIND_CHOICE, "auto", CHOICES("auto", "copy") },
	{ "cell", "aslr", KIND_BOOL, .preset = "false" },
	{ "cell", "hostname", KIND_WORD, .preset = "bulkhead" },
	{ "cell", "user", KIND_WORD, .preset = "cell" },
	{ "cell", "uid", KIND_COUNT, "1000", 1, INT32_MAX, .choices = NULL },
	{ "cell", "clock", .kind = KIND_TIME },
	{ "cell", "env", .kind = KIND_ENV },
	{ "cell", "host_env", .kind = KIND_NAMES },
	{ "cell", "request_env", .kind = KIND_NAMES },
	{ "cell", "tools", .kind = KIND_TOOLS, .before_rules = true },
	{ "cell", "caches", .kind = KIND_CACHES },
	{ "cell", "host_path", KIND_BOOL, .preset = "false" },
	{ "cell", "read_only", KIND_BOOL, .preset = "false" },
	{ "cell", "proc", KIND_BOOL, .preset = "true" },
	{ "cell", "waive", KIND_CHOICES,
	    CHOICES("net_ns", "ipc_ns", "uts_ns", "cgroup_ns", "landlock", "seccomp", "limits",
	        "environment") },
	{ "root", "image", .kind = KIND_HOST_PATH, .before_rules = true },
	{ "root", "workspace", .kind = KIND_CELL_PATH, .before_rules = true },
	{ "root", "writable", .kind = KIND_BOOL },
	{ "admit", "files", KIND_COUNT, "2000000", 1, 100000000, .choices = NULL },
	{ "admit", "bytes", KIND_SIZE, "64GiB", 0, JSON_INT_MAX, .choices = NULL },
	{ "admit", "file_size", KIND_SIZE, "32GiB", 0, JSON_INT_MAX, .choices = NULL },
	{ "admit", "depth", KIND_COUNT, "256", 1, 2048, .choices = NULL },
	{ "admit", "path", KIND_COUNT, "4095", 1, PATH_MAX - 1, .choices = NULL },
	{ "admit", "time", KIND_DURATION, "1h", 1, 30 * DAY, .choices = NULL },
	{ "admit", "exclude", .kind = KIND_PATHS },
	{ "admit", "seal_git", KIND_CHOICE, CHOICES("history", "commit") },
	{ "admit", "mtime", .kind = KIND_TIME },
	{ "admit", "graders", .kind = KIND_DIGESTS },
	{ "admit", "store_size", KIND_SIZE, NULL, MiB, JSON_INT_MAX, .choices = NULL },
	{ "admit", "scanner", .kind = KIND_WORDS },
	{ "admit", "scanner_database", .kind = KIND_HOST_PATH },
	{ "admit", "scanner_time", KIND_DURATION, NULL, 1, 30 * DAY, .choices = NULL },
	{ "admit", "secret", .kind = KIND_PATHS },
	{ "admit", "internal", .kind = KIND_PATHS },
	{ "admit", "untrusted", .kind = KIND_PATHS },
	{ "admit", "public", .kind = KIND_PATHS },
	{ "egress", "hosts", .kind = KIND_HOSTS },
	{ "egress", "secrets", .kind = KIND_SECRETS },
	{ "egress", "reveal", .kind = KIND_SECRETS },
	{ "egress", "mcp", .kind = KIND_SERVERS },
	{ "egress", "workspace", KIND_CHOICE, "untrusted", CHOICES("untrusted", "trusted") },
	{ "egress", "proxy", KIND_PROXY, .preset = "env" },
	{ "egress", "roots", .kind = KIND_HOST_PATH },
	{ "egress", "connections", KIND_COUNT, "1024", 1, 16384, .choices = NULL },
	{ "egress", "idle", KIND_DURATION, "10m", 100, DAY, .choices = NULL },
	{ "models", "openai", .kind = KIND_WEB_URL },
	{ "models", "anthropic", .kind = KIND_WEB_URL },
	{ "models", "local", .kind = KIND_WEB_URL },
	{ "models", "local_model", .kind = KIND_TEXT },
	{ "tool", "trust", KIND_CHOICE, "conditional", CHOICES("conditional", "trusted") },
	{ "tool", "labels", KIND_CHOICES,
	    CHOICES("trusted-config", "user", "untrusted-web", "private-file", "external-agent",
	        "public", "internal", "secret") },
	{ "approval", "approvers", .kind = KIND_WORDS },
	{ "approval", "quorum", KIND_COUNT, "1", 1, 16, .choices = NULL },
	{ "approval", "verify", KIND_BOOL, .preset = "false" },
	{ "approval", "wait", KIND_DURATION, "2m", 100, DAY, .choices = NULL },
	{ "export", "out", .kind = KIND_PATHS },
	{ "export", "apply", KIND_BOOL, .preset = "false" },
	{ "export", "private", .kind = KIND_FILE },
	{ "export", "unprotect", .kind = KIND_PATHS },
	{ "ledger", "witness", .kind = KIND_URL },
	{ "ledger", "witness_key", .kind = KIND_WITNESS },
	{ "ledger", "witness_ca", .kind = KIND_HOST_PATH },
	{ "advisor", "command", .kind = KIND_WORDS, .before_rules = true },
	{ "advisor", "timeout", KIND_DURATION, "5s", 1, DAY, .before_rules = true },
	{ "advisor", "coprocess", KIND_BOOL, .preset = "false", .before_rules = true },
	{ "tripwire", "canaries", .kind = KIND_ENV, .before_rules = true },
	{ "tripwire", "lures", .kind = KIND_WORDS, .before_rules = true },
	{ "tripwire", "watch", .kind = KIND_WORDS, .before_rules = true },
	{ "require", "signature", .kind = KIND_BOOL, .before_rules = true },
	{ "require", "manifest", .kind = KIND_BOOL, .before_rules = true },
	{ "require", "scanner", .kind = KIND_BOOL, .before_rules = true },
	{ "require", "walls", .kind = KIND_BOOL, .before_rules = true },
	{ 0 },
};

static bool for_another_host;

void
settings_are_for_another_host(void)
{
	for_another_host = true;
}

static bool
count_parse(const char *text, int64_t *count)
{
	return text_to_int(text_trim(str(text)), count);
}

static struct json *
parse_number(struct arena *arena, const struct setting *s, const char *text)
{
	static const struct {
		bool (*parse)(const char *, int64_t *);
		const char *wanted, *unit;
	} kinds[] = {
		[KIND_DURATION] = { duration_parse, "a time, such as 90s, 10m or 2h", " ms" },
		[KIND_SIZE] = { size_parse, "a size, such as 512MiB or 2GiB", " bytes" },
		[KIND_COUNT] = { count_parse, "a whole number", "" },
	};
	int64_t n;

	if (!kinds[s->kind].parse(text, &n))
		error_set(STATUS_INVALID, "\"%.60s\" is not %s", text, kinds[s->kind].wanted);
	else if (n < s->least || n > s->most)
		error_set(STATUS_INVALID, "%s is not between %" PRId64 " and %" PRId64 "%s", text,
		    s->least, s->most, kinds[s->kind].unit);
	else
		return json_int(arena, n);
	return NULL;
}

int
choice_parse(const char *const *choices, const char *text)
{
	AUTO_BUF struct buf list = { 0 };

	for (int i = 0; choices[i]; i++) {
		if (strcasecmp(text, choices[i]) == 0)
			return i;
		buf_printf(&list, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
	}
	error_set(STATUS_INVALID, "\"%.60s\" is not %s", text, buf_cstr(&list));
	return -1;
}

static bool
made_of(const char *text, const char *marks)
{
	for (const char *p = text; *p; p++)
		if (!isalnum((unsigned char)*p) && !strchr(marks, *p))
			return false;
	return *text;
}

/* A leading "~/" is the caller's home, since no shell has seen a policy. */
static struct json *
parse_host_path(struct arena *arena, const struct setting *s, const char *text)
{
	const char *home = getenv("HOME"), *path = text;
	char cwd[PATH_MAX];
	struct stat st;

	if (home && path_within(text, "~"))
		path = arena_printf(arena, "%s%s", home, text + 1);
	if (*path && *path != '/' && getcwd(cwd, sizeof(cwd)))
		path = arena_printf(arena, "%s/%s", cwd, path);
	if (*path == '/')
		path = path_clean(arena, path);
	/* The lack of a database is for `check` to report, and for b-admit to refuse. */
	if (*path && (for_another_host || streq(s->key, "scanner_database")))
		return json_bytes(arena, str(path));
	/* An image may be named as PATH:TAG. */
	bool tagged = streq(s->key, "image") &&
	    stat(arena_str(arena, bytes(path, strcspn(path, ":"))), &st) == 0;
	if (!tagged && stat(path, &st) < 0)
		error_set(STATUS_INVALID, "%s: %s", path, strerror(errno));
	else if (s->kind == KIND_TOOLS &&
	    (!S_ISDIR(st.st_mode) || strchr(path, ':') || !path_may_be_mounted(path)))
		error_set(STATUS_INVALID,
		    "%s: name a toolchain's own directory, with no colon in its path", path);
	else
		return json_bytes(arena, str(path));
	return NULL;
}

static struct json *
parse_url(struct arena *arena, const char *text)
{
	struct url url;

	if (url_parse(text, &url))
		return json_string(arena, str(text));
	error_wrap(STATUS_INVALID, "not a URL such as https://witness.example");
	return NULL;
}

/* A grant is in every receipt, so none may hold a password. */
static struct json *
parse_web_url(struct arena *arena, const struct setting *s, const char *text)
{
	bool proxy = s->kind == KIND_PROXY;
	struct web_url url;

	if (proxy && (!strcasecmp(text, "env") || !strcasecmp(text, "none")))
		return json_string(arena, str(strcasecmp(text, "env") ? "none" : "env"));
	if (!strchr(text, '@') && web_url_parse(arena, str(text), &url) && !*url.query &&
	    (!proxy || (!url.secure && streq(url.path, "/"))))
		return json_string(arena, str(url.text));
	error_set(STATUS_INVALID,
	    proxy ? "give env, none, or a URL such as http://proxy:3128; a password goes in "
	            "https_proxy"
	          : "give a URL such as http://localhost:11434/v1, with no user or query");
	return NULL;
}

/* The key itself and never a file's name, so that the policy's digest covers it. */
static struct json *
parse_witness(struct arena *arena, const char *text)
{
	struct str word = text_trim(str(text));
	struct vkey key;

	if (!vkey_parse(word, &key))
		error_wrap(STATUS_INVALID, "paste what b-witness key prints");
	else if (key.type != VKEY_WITNESS)
		error_set(STATUS_INVALID, "that is a log's key; paste what b-witness key prints");
	else
		return json_string(arena, word);
	return NULL;
}

struct json *
setting_parse(struct arena *arena, const struct setting *s, const char *text)
{
	static const char *const truths[] = { "false", "true", "no", "yes", "off", "on", NULL };
	const char *wanted = NULL, *value = text;
	struct digest digest;
	int64_t seconds;
	int i;

	switch (s->kind) {
	case KIND_DURATION:
	case KIND_SIZE:
	case KIND_COUNT:
		return parse_number(arena, s, text);
	case KIND_BOOL:
		if ((i = choice_parse(truths, text)) >= 0)
			return json_bool(arena, i % 2);
		wanted = "true or false";
		break;
	case KIND_HOST_PATH:
	case KIND_TOOLS:
		return parse_host_path(arena, s, text);
	case KIND_CHOICES:
	case KIND_CHOICE:
		return (i = choice_parse(s->choices, text)) < 0
		    ? NULL
		    : json_string(arena, str(s->choices[i]));
	case KIND_WORD:
		if (!made_of(text, "_-.") || *text == '.' || *text == '-' || strlen(text) > 63)
			wanted = "a name of up to 63 letters, digits, dots and dashes";
		break;
	case KIND_NAMES:
		if (!made_of(text, "_*?"))
			wanted = "a variable's name, or a glob such as LC_*";
		break;
	case KIND_FILE:
	case KIND_PATHS:
		if (!*text || *text == '/' || strlen(text) >= PATH_MAX ||
		    !(value = path_clean(arena, text)) ||
		    (s->kind == KIND_FILE && streq(value, ".")))
			wanted = "beneath the workspace; give a path relative to its top";
		break;
	case KIND_CELL_PATH:
		if (*text != '/' || strlen(text) >= PATH_MAX ||
		    !path_may_be_mounted(value = path_clean(arena, text)))
			wanted = "an absolute path such as /app";
		break;
	case KIND_CACHES:
		value = strlen(text) < PATH_MAX ? path_clean(arena, text) : NULL;
		if (!value || streq(value, ".") || streq(value, "~") ||
		    (*value == '/' && !path_may_be_mounted(value)))
			wanted = "a folder such as ~/.npm, /var/cache/x, or node_modules in the "
			         "workspace";
		break;
	case KIND_URL:
		return parse_url(arena, text);
	case KIND_WITNESS:
		return parse_witness(arena, text);
	case KIND_HOSTS:
		return host_entry(arena, text, HOST_TRUSTED, "--allow-host");
	case KIND_SECRETS:
		return secret_name_ok(text) ? json_string(arena, str(text)) : NULL;
	case KIND_SERVERS:
		return server_name_ok(text) ? json_string(arena, str(text)) : NULL;
	case KIND_PROXY:
	case KIND_WEB_URL:
		return parse_web_url(arena, s, text);
	case KIND_TIME:
		if (timestamp_parse(text_trim(str(text)), &seconds) && seconds >= 0)
			value = arena_str(arena, str(timestamp(seconds).s));
		else
			wanted = "a time since 1970, such as 2024-03-01 or 2024-03-01T12:00:00Z";
		break;
	case KIND_DIGESTS:
		if (digest_parse_typed(str(text), &digest))
			value = arena_str(arena, str(digest_hex(digest).s));
		else
			wanted = "a digest of 64 hexadecimal digits";
		break;
	case KIND_TEXT:
	case KIND_ENV:
	case KIND_WORDS:
		break;
	}
	if (!wanted)
		return json_bytes(arena, str(value));
	error_set(STATUS_INVALID, "\"%.60s\" is not %s", text, wanted);
	return NULL;
}

enum json_type
setting_shape(const struct setting *s)
{
	switch (s->kind) {
	case KIND_ENV:
	case KIND_CACHES:
		return JSON_OBJECT;
	case KIND_NAMES:
	case KIND_PATHS:
	case KIND_CHOICES:
	case KIND_WORDS:
	case KIND_TOOLS:
	case KIND_HOSTS:
	case KIND_SECRETS:
	case KIND_SERVERS:
	case KIND_DIGESTS:
		return JSON_ARRAY;
	default:
		return JSON_NULL;
	}
}

const struct setting *
setting_find(const char *section, const char *key)
{
	for (const struct setting *s = settings; s->key; s++)
		if (streq(s->section, section) && streq(s->key, key))
			return s;
	return NULL;
}

static struct json *
member(struct json *object, const char *key, enum json_type type)
{
	struct json *found = json_get(object, key);

	return found ? found : json_set_new(object, key, type);
}

bool
setting_put(struct json *set, const struct setting *s, const char *name, const char *text)
{
	struct json *value = setting_parse(set->arena, s, text);

	if (!value)
		return false;
	if (s->kind == KIND_ENV && !text_is_name(str(name)))
		return fail(STATUS_INVALID, "\"%.60s\" is not a variable's name", name);
	if (s->kind == KIND_CACHES && (!made_of(name, "_-.") || *name == '.' || strlen(name) > 63))
		return fail(STATUS_INVALID,
		    "\"%.60s\" is not a cache's name; use letters, digits and dashes", name);
	setting_add(set, s, name, value);
	return true;
}

void
setting_add(struct json *set, const struct setting *s, const char *name, struct json *value)
{
	struct json *section = member(set, s->section, JSON_OBJECT);

	if (setting_shape(s) == JSON_OBJECT)
		json_set(
		    member(section, s->key, JSON_OBJECT), arena_str(set->arena, str(name)), value);
	else if (setting_shape(s) == JSON_ARRAY)
		json_push(member(section, s->key, JSON_ARRAY), value);
	else
		json_set(section, s->key, value);
}
