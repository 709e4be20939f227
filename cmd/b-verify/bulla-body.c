/* bulla signs no file, but the body written out afresh, with its members in a fixed order. */
#include <stdlib.h>

#include "cmd/b-verify/bulla.h"

#define NO_HASH "0000000000000000000000000000000000000000000000000000000000000000"

enum {
	BOOL = 1 << JSON_BOOL,
	INT = 1 << JSON_INT,
	TEXT = 1 << JSON_STRING,
	OBJECT = 1 << JSON_OBJECT,
	OPTIONAL = 1 << JSON_NULL,
	LIST = 1 << 8,      /* of the other types */
	DEFAULTED = 1 << 9, /* if absent, it is false or empty */
};

struct member {
	const char *name;
	unsigned type;
	const struct member *members;
};

/* clang-format off */
static const struct member policy[] = {
	{ "network", TEXT, 0 }, { "deterministic", BOOL, 0 },
	{ "git_hygiene", BOOL | DEFAULTED, 0 }, { "egress_allow", LIST | TEXT | DEFAULTED, 0 },
	{ "wall_ms", INT, 0 }, { 0 }
}, file[] = {
	{ "path", TEXT, 0 }, { "sha256", TEXT, 0 }, { "bytes", INT, 0 }, { 0 }
}, inputs[] = {
	{ "root", TEXT, 0 }, { "files", LIST | OBJECT, file }, { 0 }
}, applied[] = {
	{ "user_ns", BOOL, 0 }, { "pid_ns", BOOL, 0 }, { "mount_ns", BOOL, 0 },
	{ "net_ns", BOOL, 0 }, { "uts_ns", BOOL, 0 }, { "ipc_ns", BOOL, 0 },
	{ "cgroup_ns", BOOL, 0 }, { "pivot_root", BOOL, 0 }, { "no_new_privs", BOOL, 0 },
	{ "no_aslr", BOOL, 0 }, { "fixed_env", BOOL, 0 }, { "seccomp", BOOL, 0 },
	{ "loopback", BOOL, 0 }, { "cgroup", TEXT, 0 }, { 0 }
}, outcome[] = {
	{ "exit_kind", TEXT, 0 }, { "exit_code", INT | OPTIONAL, 0 },
	{ "signal", INT | TEXT | OPTIONAL, 0 }, { "wall_ms", INT, 0 },
	{ "stdout_sha256", TEXT, 0 }, { "stdout_bytes", INT, 0 },
	{ "stderr_sha256", TEXT, 0 }, { "stderr_bytes", INT, 0 }, { 0 }
}, grade[] = {
	{ "command", LIST | TEXT, 0 }, { "isolated", BOOL, 0 },
	{ "solution_paths", LIST | TEXT, 0 }, { "grader_paths", LIST | TEXT, 0 },
	{ "grader_digest", TEXT, 0 }, { "outcome", OBJECT, outcome }, { 0 }
}, call[] = {
	{ "seq", INT, 0 }, { "host", TEXT, 0 }, { "port", INT, 0 }, { "path", TEXT, 0 },
	{ "allowed", BOOL, 0 }, { "resolved_ip", TEXT | DEFAULTED, 0 }, { "req_sha256", TEXT, 0 },
	{ "resp_sha256", TEXT, 0 }, { "resp_bytes", INT, 0 }, { "prev", TEXT, 0 },
	{ "hash", TEXT, 0 }, { 0 }
}, egress[] = {
	{ "allowlist", LIST | TEXT, 0 }, { "allowlist_digest", TEXT, 0 },
	{ "calls", LIST | OBJECT, call }, { "log_head", TEXT, 0 }, { 0 }
}, event[] = {
	{ "seq", INT, 0 }, { "kind", TEXT, 0 }, { "detail", TEXT, 0 }, { "prev", TEXT, 0 },
	{ "hash", TEXT, 0 }, { 0 }
}, whole[] = {
	{ "schema", TEXT, 0 }, { "created_epoch", INT, 0 }, { "command", LIST | TEXT, 0 },
	{ "work_dir", TEXT, 0 }, { "policy", OBJECT, policy }, { "policy_digest", TEXT, 0 },
	{ "inputs", OBJECT, inputs }, { "applied", OBJECT, applied },
	{ "outcome", OBJECT, outcome },
	{ "grade", OBJECT | OPTIONAL, grade }, { "egress", OBJECT | OPTIONAL, egress },
	{ "git_sealed", BOOL | OPTIONAL, 0 }, { "git_head", TEXT | OPTIONAL, 0 },
	{ "ledger_prev", TEXT | OPTIONAL, 0 }, { "seal_ok", BOOL, 0 },
	{ "seal_notes", LIST | TEXT, 0 }, { "events", LIST | OBJECT, event },
	{ "chain_head", TEXT, 0 }, { 0 }
}, envelope[] = {
	{ "body", OBJECT, whole }, { "body_digest", TEXT, 0 }, { "pubkey", TEXT, 0 },
	{ "sig", TEXT, 0 }, { 0 }
};
/* clang-format on */

static struct json *
default_for(struct arena *arena, unsigned type)
{
	if (!(type & DEFAULTED))
		return json_new(arena, JSON_NULL);
	if (type & LIST)
		return json_new(arena, JSON_ARRAY);
	return type & BOOL ? json_bool(arena, false) : json_string(arena, str(""));
}

static struct json *take_object(
    struct arena *, const struct json *, const struct member *, int64_t *dropped);

static struct json *
take(struct arena *arena, struct json *value, struct member m, int64_t *dropped)
{
	if (m.type & LIST ? value->type != JSON_ARRAY : !(m.type & 1U << value->type)) {
		error_set(STATUS_FORGED,
		    "the bulla receipt is damaged: its %s is missing or of the wrong type", m.name);
		return NULL;
	}
	if (value->type == JSON_OBJECT)
		return take_object(arena, value, m.members, dropped);
	if (value->type != JSON_ARRAY)
		return value;

	struct json *list = json_new(arena, JSON_ARRAY);
	m.type &= ~(unsigned)LIST;
	for (size_t i = 0; i < value->n; i++) {
		struct json *item = take(arena, json_item(value, i), m, dropped);

		if (!item)
			return NULL;
		json_push(list, item);
	}
	return list;
}

static struct json *
take_object(struct arena *arena, const struct json *in, const struct member *m, int64_t *dropped)
{
	struct json *out = json_new(arena, JSON_OBJECT);

	*dropped += (int64_t)in->n;
	for (; m->name; m++) {
		struct json *value = json_get(in, m->name);

		*dropped -= value != NULL;
		if (!(value =
		            take(arena, value ? value : default_for(arena, m->type), *m, dropped)))
			return NULL;
		json_set(out, m->name, value);
	}
	return out;
}

/* bulla spells strings as RFC 8785 does, so only the order of members is its own. */
static void
write_value(struct buf *out, const struct json *v, const struct member *m, const char *stop_at)
{
	if (v->type == JSON_ARRAY) {
		buf_putc(out, '[');
		for (size_t i = 0; i < v->n; i++) {
			buf_puts(out, i ? "," : "");
			write_value(out, json_item(v, i), m, NULL);
		}
		buf_putc(out, ']');
	} else if (v->type == JSON_OBJECT) {
		for (char before = '{'; m->name && !streq(m->name, stop_at); m++, before = ',') {
			buf_printf(out, "%c\"%s\":", before, m->name);
			write_value(out, json_get(v, m->name), m->members, NULL);
		}
		buf_putc(out, '}');
	} else {
		json_write(out, v);
	}
}

bool
bulla_read(struct arena *arena, const struct json *receipt, struct bulla *b)
{
	AUTO_BUF struct buf message = { 0 };

	*b = (struct bulla){ 0 };
	if (!(b->body = json_get(take_object(arena, receipt, envelope, &b->dropped), "body")))
		return false;
	write_value(&message, b->body, whole, NULL);
	b->message = bytes(arena_str(arena, buf_str(&message)), message.n);
	return true;
}

static bool
digest_is(const struct json *object, const char *path, struct digest d)
{
	return streq(json_text_at(object, path), digest_hex(d).s) ||
	    fail(STATUS_FORGED, "the bulla receipt's %s does not match what it covers", path);
}

static struct digest
digest_in_order(const struct json *object, const struct member *members)
{
	AUTO_BUF struct buf text = { 0 };

	write_value(&text, object, members, "hash");
	return digest_of(buf_str(&text));
}

static bool
links_hold(const struct json *list, const struct member *m, const char *head, const char *what)
{
	struct hex last = { NO_HASH };

	for (size_t i = 0; i < list->n; i++) {
		const struct json *link = json_item(list, i);
		bool follows = json_get(link, "seq")->integer == (int64_t)i &&
		    streq(json_text_at(link, "prev"), last.s);

		last = digest_hex(digest_in_order(link, m));
		if (!follows || !streq(json_text_at(link, "hash"), last.s))
			return fail(STATUS_FORGED,
			    "the bulla receipt's chain of %s breaks at link %zu", what, i);
	}
	return streq(head, last.s) ||
	    fail(STATUS_FORGED, "the bulla receipt's chain of %s does not end at its head", what);
}

bool
bulla_events_hold(const struct json *body)
{
	return links_hold(
	    json_get(body, "events"), event, json_text_at(body, "chain_head"), "events");
}

/* A file's path, or a string itself. */
static struct str
sort_key(const struct json *item)
{
	return item->type == JSON_OBJECT ? json_get(item, "path")->string : item->string;
}

static int
bytewise(const void *a, const void *b)
{
	struct str x = sort_key(((const struct json_member *)a)->value),
	           y = sort_key(((const struct json_member *)b)->value);
	int order = memcmp(x.p, y.p, x.n < y.n ? x.n : y.n);

	return order ? order : (x.n > y.n) - (x.n < y.n);
}

static const struct json *
sorted(struct arena *arena, const struct json *list)
{
	struct json *copy = json_copy(arena, list);

	if (copy->n)
		qsort(copy->members, copy->n, sizeof(*copy->members), bytewise);
	return copy;
}

static struct digest
inputs_root(const struct json *files)
{
	struct hasher h;

	hash_start(&h);
	for (size_t i = 0; i < files->n; i++) {
		const struct json *item = json_item(files, i);
		struct str path = sort_key(item), sha256 = json_get(item, "sha256")->string;
		uint64_t n = (uint64_t)json_get(item, "bytes")->integer;
		unsigned char size[8]; /* little-endian */

		for (size_t b = 0; b < sizeof(size); b++)
			size[b] = (unsigned char)(n >> 8 * b);
		hash_add(&h, bytes(path.p, path.n + 1));
		hash_add(&h, bytes(sha256.p, sha256.n + 1));
		hash_add(&h, bytes(size, sizeof(size)));
	}
	return hash_end(&h);
}

static struct digest
allowlist_digest(const struct json *hosts)
{
	struct hasher h;

	hash_start(&h);
	for (size_t i = 0; i < hosts->n; i++) {
		if (i && str_eq(json_item(hosts, i)->string, json_item(hosts, i - 1)->string))
			continue;
		hash_add(&h, str(i ? "\n" : ""));
		hash_add(&h, json_item(hosts, i)->string);
	}
	return hash_end(&h);
}

bool
bulla_digests_hold(struct arena *arena, const struct json *body)
{
	const struct json *hosts = json_at(body, "egress.allowlist"),
	                  *calls = json_at(body, "egress.calls");

	return digest_is(
	           body, "policy_digest", digest_in_order(json_get(body, "policy"), policy)) &&
	    digest_is(
	        body, "inputs.root", inputs_root(sorted(arena, json_at(body, "inputs.files")))) &&
	    (!hosts ||
	        digest_is(
	            body, "egress.allowlist_digest", allowlist_digest(sorted(arena, hosts)))) &&
	    (!calls || links_hold(calls, call, json_text_at(body, "egress.log_head"), "calls"));
}
