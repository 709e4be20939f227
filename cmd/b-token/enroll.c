/* Who may approve. Each change is in the ledger. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/b-token/device.h"
#include "cmd/b-token/token.h"
#include "common/base/clock.h"
#include "common/base/path.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/ledger/ledger.h"

#define PRIVATE_MAGIC "openssh-key-v1"

struct candidate {
	struct approver_key key;
	struct str comment;
	const char *handle; /* or NULL */
	int64_t counter;    /* or -1 */
};

/* With its links, since /dev/serial/by-id finds a token wherever it is plugged in. */
static const char *
absolute(struct arena *arena, const char *path)
{
	char cwd[PATH_MAX];

	return *path == '/' || !getcwd(cwd, sizeof(cwd))
	    ? path
	    : path_clean(arena, arena_printf(arena, "%s/%s", cwd, path));
}

static bool
read_device(struct arena *arena, const char *path, bool provision, struct candidate *c)
{
	struct device device = { .fd = -1 };
	bool ok = device_open(&device, path, provision) &&
	    approver_key_parse(token_key_blob(arena, device.point), &c->key);

	c->handle = path;
	c->counter = device.counter;
	device_close(&device);
	return ok;
}

/* Its public half comes before anything that is encrypted. */
static bool
read_private(struct str rest, struct approver_key *key)
{
	struct str field = { 0 };
	unsigned char nul;
	uint32_t count;

	return str_skip(&rest, PRIVATE_MAGIC) && ssh_take_byte(&rest, &nul) &&
	        ssh_take_string(&rest, &field) && ssh_take_string(&rest, &field) &&
	        ssh_take_string(&rest, &field) && ssh_take_u32(&rest, &count) && count == 1 &&
	        ssh_take_string(&rest, &field)
	    ? approver_key_parse(field, key)
	    : fail(STATUS_INVALID, "the key is damaged; give its .pub file");
}

static bool
read_key(struct arena *arena, const char *path, struct candidate *c, bool *is_private)
{
	AUTO_WIPE struct buf text = { 0 };

	if (!file_read(AT_FDCWD, path, KEY_FILE_MAX, &text))
		return fail(STATUS_INVALID, "%s", strerror(errno));

	struct str all = text_trim(bytes(arena_str(arena, buf_str(&text)), text.n)),
	           private = armor_take(arena, all, "OPENSSH PRIVATE KEY");
	if ((*is_private = private.p))
		return read_private(private, &c->key);
	if (text_is_utf16(all))
		return fail(STATUS_INVALID, "it is UTF-16; save it as UTF-8");
	if (strstr(all.p, "-----BEGIN ") && strstr(all.p, " KEY-----") && !strstr(all.p, "OPENSSH"))
		return fail(STATUS_REFUSED,
		    "that is a software key, which can't approve; make one with ssh-keygen -t "
		    "ed25519-sk");
	if (memchr(all.p, '\n', all.n) || memchr(all.p, '\r', all.n))
		return fail(STATUS_INVALID, "it has several lines; give a .pub file of one key");
	return approver_line_parse(arena, all, &c->key, &c->comment);
}

/* Of a pair of files, the private one is for asking, and the public one has the name. */
static bool
read_pair(struct arena *arena, const char *path, struct candidate *c)
{
	struct candidate other = { .comment = str("") };
	bool is_private, other_is_private;
	size_t n = strlen(path);

	if (!read_key(arena, path, c, &is_private))
		return false;

	const char *beside = is_private            ? arena_printf(arena, "%s.pub", path)
	    : n > 4 && streq(path + n - 4, ".pub") ? arena_str(arena, bytes(path, n - 4))
	                                           : "";
	bool paired = read_key(arena, beside, &other, &other_is_private) &&
	    other_is_private != is_private && streq(other.key.id, c->key.id);
	c->handle = is_private ? path : paired ? beside : NULL;
	c->comment = is_private && paired ? other.comment : c->comment;
	return true;
}

static bool
name_ok(struct str name)
{
	AUTO_BUF struct buf shown = { 0 };

	text_escape(&shown, name);
	return (name.n > 0 && name.n <= APPROVER_NAME_MAX && str_eq(buf_str(&shown), name) &&
	           text_trim(name).n == name.n && !str_skip(&name, "SHA256:")) ||
	    fail(STATUS_INVALID,
	        "say whose key it is, with --name and up to %d bytes of plain text",
	        APPROVER_NAME_MAX);
}

static struct json *
notice_of(const struct json *approver)
{
	static const char *const told[] = { "id", "name", "key" };
	struct json *notice = json_new(approver->arena, JSON_OBJECT);

	for (size_t i = 0; i < LEN(told); i++)
		json_set(notice, told[i], json_get(approver, told[i]));
	return notice;
}

/* Enrolling a key again may move it, but keeps its counter and its name. */
static bool
add(const struct book *b, const struct candidate *c, const char *name)
{
	struct json *approvers = json_get(b->roll, "approvers"),
	            *entry = approver_find(approvers, c->key.id);

	if (json_get(entry, "revoked"))
		return fail(STATUS_REFUSED,
		    "the key %s has been revoked, which is final; make another", c->key.id);
	if (entry && !streq(json_text_at(entry, "name"), name))
		return fail(STATUS_REFUSED, "the key %s is enrolled already, as %s", c->key.id,
		    json_text_at(entry, "name"));
	if (!entry && approvers->n == APPROVERS_MAX)
		return fail(
		    STATUS_REFUSED, "%d keys are enrolled, which is the limit", APPROVERS_MAX);
	if (!entry) {
		entry = json_push(approvers, json_new(approvers->arena, JSON_OBJECT));
		json_set_text(entry, "id", c->key.id);
		json_set_text(entry, "name", name);
		json_set_text(entry, "key", approver_line(entry->arena, &c->key));
		json_set_text(entry, "enrolled", timestamp_now().s);
		if (c->counter >= 0)
			json_set_int(entry, "counter", c->counter);
		if (!state_notice(b->state, "enroll", notice_of(entry)))
			return false;
	}
	if (c->handle)
		json_set_text(entry, "handle", absolute(entry->arena, c->handle));
	if (!book_save(b))
		return false;
	say("enrolled %s as %s%s", c->key.id, name,
	    json_get(entry, "handle") ? "" : ", to sign elsewhere");
	return true;
}

int
enroll_main(const struct order *o)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BOOK struct book book = { .lock = -1 };
	struct candidate c = { .comment = str(""), .counter = -1 };
	const char *path = *o->operands;
	struct state state;
	struct stat st;
	bool is_device = stat(path, &st) == 0 && S_ISCHR(st.st_mode);

	if (o->provision && !is_device) {
		error_set(
		    STATUS_INVALID, "--provision is for a token's device, such as /dev/ttyACM0");
		return cli_failure();
	}
	if (is_device && !name_ok(str(o->name ? o->name : "")))
		return cli_failure();
	if (!signals_catch() ||
	    !(is_device ? read_device(&arena, path, o->provision, &c)
	                : read_pair(&arena, path, &c))) {
		error_wrap(error_status(), "%s: %s", status_name(error_status()), path);
		return cli_failure();
	}

	struct str name = o->name ? str(o->name) : c.comment;
	return name_ok(name) && state_open(&state) && book_open(&book, &state, &arena) &&
	        add(&book, &c, arena_str(&arena, name))
	    ? STATUS_OK
	    : cli_failure();
}

/* The roll comes first, so that trouble with the ledger can't keep a key in use. */
static bool
revoke_keys(const struct book *b, const char *who)
{
	const struct json *approvers = json_get(b->roll, "approvers");
	struct json *revoked = json_new(approvers->arena, JSON_ARRAY);

	for (size_t i = 0; i < approvers->n; i++) {
		struct json *entry = json_item(approvers, i);

		if (!json_get(entry, "revoked") &&
		    (streq(json_text_at(entry, "name"), who) ||
		        streq(json_text_at(entry, "id"), who)))
			json_set_text(json_push(revoked, entry), "revoked", timestamp_now().s);
	}
	if (revoked->n == 0)
		return fail(STATUS_INVALID,
		    "no key in use has the name or fingerprint \"%s\"; see b-token status", who);
	if (!book_save(b))
		return false;
	for (size_t i = 0; i < revoked->n; i++) {
		const struct json *entry = json_item(revoked, i);

		if (!state_notice(b->state, "revoke", notice_of(entry)))
			return fail_wrap(
			    STATUS_ERROR, "%s is revoked, but that is not in the ledger", who);
		say("revoked %s of %s", json_text_at(entry, "id"), json_text_at(entry, "name"));
	}
	return true;
}

int
revoke_main(const struct order *o)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BOOK struct book book = { .lock = -1 };
	struct state state;

	return state_open(&state) && book_open(&book, &state, &arena) &&
	        revoke_keys(&book, *o->operands)
	    ? STATUS_OK
	    : cli_failure();
}
