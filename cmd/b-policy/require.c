/* b-policy require: set, show and lift what this host requires. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/b-policy/signed.h"
#include "common/base/cli.h"
#include "common/base/text.h"
#include "common/ledger/ledger.h"

enum {
	FLAG_MANIFEST = FLAG_LONG,
	FLAG_LIFT,
	FLAG_SYSTEM
};

static const struct flag flags[] = {
	{ 'k', "key", "KEYS", "accept only policies that these public keys sign" },
	{ FLAG_MANIFEST, "manifest", NULL, "and only with a manifest that pins the tools" },
	{ FLAG_LIFT, "lift", NULL, "stop requiring either" },
	{ FLAG_SYSTEM, "system", NULL, "for all users, in " SYSTEM_DIR "; needs root" },
	{ 0 },
};

struct change {
	enum scope scope;
	struct trust trust;
	bool keys, manifest, lift;
};

static void
describe(struct buf *out, enum scope scope, const struct requirement *r)
{
	text_escape(out, str(r->path));
	buf_printf(out, ": %s must sign policies%s, with:\n",
	    scope == SCOPE_SYSTEM ? "all users" : "this user", r->manifest ? " and manifests" : "");
	for (const struct trusted *t = r->trust.keys; t != r->trust.keys + r->trust.n; t++) {
		buf_puts(out, "  ");
		text_escape(out, str(t->key.id));
		if (t->from != INT64_MIN)
			buf_printf(out, " from=%s", timestamp(t->from).s);
		if (t->until != NEVER)
			buf_printf(out, " until=%s", timestamp(t->until).s);
		buf_puts(out, t->revoked != NEVER ? " revoked\n" : "\n");
	}
}

static int
show(struct arena *arena)
{
	AUTO_BUF struct buf out = { 0 };
	struct requirement r;

	for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
		if (!requirement_load(arena, scope, &r))
			return cli_failure();
		if (r.in_force)
			describe(&out, scope, &r);
	}
	if (out.n)
		marks_describe(&out, arena);
	else
		buf_puts(&out, "This host does not require signed policies.\n");
	return cli_print(buf_str(&out));
}

static bool
log_change(struct arena *arena, const struct state *state, const struct change *c,
    struct json *requirement)
{
	struct json *notice =
	    requirement ? json_copy(arena, requirement) : json_new(arena, JSON_OBJECT);

	json_set_text(notice, "scope", c->scope == SCOPE_SYSTEM ? "system" : "user");
	return state_notice(state, c->lift ? "policy-lifted" : "policy-required", notice);
}

static bool
has_key(const struct trust *trust)
{
	for (size_t i = 0; i < trust->n; i++)
		if (trust->keys[i].known)
			return true;
	return false;
}

/* A demand for manifests stays until it is lifted, so that a change of keys can't drop it. */
static bool
set(struct arena *arena, const struct state *state, int dir, const struct change *c)
{
	AUTO_BUF struct buf text = { 0 };
	struct requirement r;
	bool sound = requirement_load(arena, c->scope, &r);

	if (!sound && !c->keys)
		return false;
	r.manifest |= c->manifest;
	r.trust = c->keys ? c->trust : r.trust;
	if (!has_key(&r.trust))
		return fail(STATUS_INVALID,
		    "no key could sign a policy; give all the keys, and any revocations, with -k");

	struct json *json = requirement_json(arena, &r);
	json_write(&text, json);
	buf_putc(&text, '\n');
	if (text.n > SIGNED_FILE_MAX)
		return fail(STATUS_INVALID, "so many keys take more than 256 KiB; give fewer");
	return log_change(arena, state, c, json) &&
	    (file_put(dir, REQUIREMENT_FILE, buf_str(&text), 0644, PUT_SYNC) ||
	        fail_errno("%s", r.path));
}

static bool
lift(struct arena *arena, const struct state *state, int dir, const struct change *c)
{
	struct requirement r;

	if (requirement_load(arena, c->scope, &r) && !r.in_force)
		return true;
	return log_change(arena, state, c, NULL) &&
	    ((unlinkat(dir, REQUIREMENT_FILE, 0) == 0 && fsync(dir) == 0) ||
	        fail_errno("%s", r.path));
}

/* Every user must be able to read it, whatever root's umask is. */
static int
open_system_dir(void)
{
	umask(022);
	if (mkdir(SYSTEM_DIR, 0755) < 0 && errno != EEXIST)
		return -1;
	return open(SYSTEM_DIR, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool
apply(struct arena *arena, const struct change *c)
{
	struct state state;
	AUTO_CLOSE int own = policy_state_lock(&state), system = -1;

	if (own < 0)
		return false;
	if (c->scope == SCOPE_SYSTEM && (system = open_system_dir()) < 0)
		return fail_errno(SYSTEM_DIR);
	return (c->lift ? lift : set)(arena, &state, c->scope == SCOPE_SYSTEM ? system : own, c);
}

int
require_main(char **argv)
{
	struct cli cli = {
		.tool = "b-policy",
		.verb = "require",
		.usage = "usage: b-policy require [--system] [-k KEYS] [--manifest]\n"
		         "       b-policy require [--system] --lift\n"
		         "Make this host refuse policies that are not signed, and show what it "
		         "requires.",
		.tables = { flags },
	};
	AUTO_ARENA struct arena arena = { 0 };
	struct change c = { .scope = SCOPE_USER };

	cli_start(&cli, argv);
	for (int flag; (flag = cli_next(&cli));) {
		if (flag == 'k' && !trust_add_file(&c.trust, cli.value))
			return cli_failure();
		c.keys |= flag == 'k';
		c.manifest |= flag == FLAG_MANIFEST;
		c.lift |= flag == FLAG_LIFT;
		c.scope = flag == FLAG_SYSTEM ? SCOPE_SYSTEM : c.scope;
	}
	cli_no_operands(&cli);
	if (!c.keys && !c.manifest && !c.lift)
		return show(&arena);
	if (c.lift && (c.keys || c.manifest))
		cli_misuse(&cli, "--lift takes neither -k nor --manifest");
	if (c.scope == SCOPE_SYSTEM && geteuid() != 0)
		cli_misuse(&cli, "only root can change what --system requires");
	return apply(&arena, &c) ? show(&arena) : cli_failure();
}
