/* b-policy sign, and b-policy manifest. */
#include <inttypes.h>
#include <sodium.h>

#include "cmd/b-policy/settings.h"
#include "cmd/b-policy/signed.h"
#include "cmd/b-policy/tripwire.h"
#include "common/base/path.h"
#include "common/base/text.h"
#include "common/record/flags.h"

enum {
	FLAG_NAME = FLAG_OWN,
	FLAG_SERIAL,
	FLAG_VM
};

static const struct flag flags[] = {
	{ FLAG_NAME, "name", "NAME",
	    "what it replaces (default: as before, else the file's name)" },
	{ FLAG_SERIAL, "serial", "N", "its serial (default: the time, or one above the last)" },
	{ 0 },
};

static const struct flag manifest_flags[] = {
	{ FLAG_VM, "vm", "FILE", "let b-vm use only this deployment file; may be repeated" },
	{ 0 },
};

struct signing {
	struct json *deployments; /* each --vm */
	bool drops_guests;        /* the earlier manifest pinned some, and this one pins none */
	struct policy policy;
	struct statement statement;
	struct signing_key key;
	struct requirement hosts[SCOPE_COUNT];
};

static bool
load_key(const char *flag, struct signing_key *key)
{
	struct state state = { .fd = -1 };

	return (named_key(flag) || state_open(&state)) && state_signing_key(&state, flag, key);
}

/* The policy may lie in a workspace, so only what a known key signed there is believed. */
static bool
read_earlier(const struct signing *s, const struct subject *subject, struct statement *earlier)
{
	struct trusted keys[2] = { { s->key.public, true, INT64_MIN, NEVER, NEVER } };
	struct trust own = { .keys = keys, .n = 1 };
	struct certificate c;

	if (*s->key.certificate && certificate_parse(str(s->key.certificate), &c))
		keys[own.n++] = (struct trusted){ c.issuer, true, INT64_MIN, NEVER, NEVER };
	for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
		if (statement_read(&s->policy, subject, &s->hosts[scope].trust, earlier))
			return true;
	return statement_read(&s->policy, subject, &own, earlier);
}

static bool
choose_name(struct signing *s)
{
	const char **name = &s->statement.name;
	struct statement earlier;

	if (!*name && read_earlier(s, &policy_subject, &earlier))
		*name = earlier.name;
	else if (!*name)
		*name = path_last_part(s->policy.file);
	return (**name && strlen(*name) <= LINEAGE_NAME_MAX && utf8_valid(str(*name))) ||
	    fail(STATUS_INVALID, "a name is 1 to %d bytes of UTF-8; give one with --name",
	        LINEAGE_NAME_MAX);
}

/* With the clock in it, a serial rises even where the last signature was lost or rolled back. */
static bool
choose_serial(struct signing *s)
{
	struct statement *t = &s->statement, earlier;
	int64_t last = mark_serial(s->policy.arena, t->subject, t->name);

	if (read_earlier(s, t->subject, &earlier) && streq(earlier.name, t->name))
		last = max64(last, earlier.serial);
	t->time = time(NULL);
	if (!t->serial)
		t->serial = max64(t->time, last + 1);
	return t->serial <= JSON_INT_MAX ||
	    fail(STATUS_INVALID, "no serial comes after %" PRId64 "; give another --name", last);
}

static void
warn_if_refused(const struct signing *s)
{
	const struct subject *subject = s->statement.subject;
	struct statement t;

	for (const struct requirement *r = s->hosts; r < s->hosts + SCOPE_COUNT; r++) {
		if (r->in_force &&
		    (!statement_read(&s->policy, subject, &r->trust, &t) ||
		        !mark_admits(s->policy.arena, &t, false))) {
			say("warning: this host would refuse it: %s", error_text());
			return;
		}
	}
}

static bool
pin_files(struct signing *s)
{
	struct json *files = s->statement.files = pins_make(&s->policy);

	return files && guests_pin(files, s->deployments);
}

static bool
sign(struct arena *arena, struct signing *s, const char *file, const char *key)
{
	struct statement *t = &s->statement, earlier;

	if (!policy_load(arena, file, &s->policy) || !tripwire_check(&s->policy) ||
	    !grants_build(&s->policy, NULL, false) ||
	    (t->subject == &manifest_subject && !pin_files(s)) || !load_key(key, &s->key))
		return false;
	for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
		if (!requirement_load(arena, scope, &s->hosts[scope]))
			s->hosts[scope].trust.n = 0;
	t->path = statement_path(&s->policy, t->subject);
	t->sha256 = s->policy.digest;
	s->drops_guests = t->files && !s->deployments->n && read_earlier(s, t->subject, &earlier) &&
	    json_get(earlier.files, "vm");
	return choose_name(s) && choose_serial(s) && statement_write(arena, t, &s->key);
}

static int
report(const struct signing *s)
{
	const struct statement *t = &s->statement;
	size_t tools = json_count(json_get(t->files, "tools")),
	       scanners = json_count(json_get(t->files, "scanners")),
	       guests = json_count(json_get(t->files, "vm"));
	AUTO_BUF struct buf out = { 0 };

	text_escape(&out, str(t->path));
	buf_puts(&out, ": ");
	if (guests)
		buf_printf(&out, "%zu VM%s, ", guests, plural((int64_t)guests));
	if (t->files)
		buf_printf(&out, "%zu tool%s and %zu scanner%s for ", tools, plural((int64_t)tools),
		    scanners, plural((int64_t)scanners));
	buf_putc(&out, '"');
	text_escape(&out, str(t->name));
	buf_printf(&out, "\", serial %" PRId64 ", signed by %s\n", t->serial, s->key.public.id);

	int status = cli_print(buf_str(&out));
	if (s->drops_guests)
		say("warning: the earlier manifest pinned a VM, and this one lets any run; give "
		    "--vm again");
	warn_if_refused(s);
	return status;
}

static int
run(char **argv, const struct subject *subject, const char *usage)
{
	struct cli cli = { .tool = "b-policy",
		.verb = subject->verb,
		.usage = usage,
		.tables = {
		    key_flags, flags, subject == &manifest_subject ? manifest_flags : NULL } };
	AUTO_ARENA struct arena arena = { 0 };
	struct signing s = { .statement.subject = subject,
		.deployments = json_new(&arena, JSON_ARRAY) };
	const char *key = NULL;

	cli_start(&cli, argv);
	for (int flag; (flag = cli_next(&cli));) {
		if (flag == FLAG_KEY)
			key = cli.value;
		else if (flag == FLAG_NAME)
			s.statement.name = cli.value;
		else if (flag == FLAG_VM)
			json_push_text(s.deployments, cli.value);
		else
			s.statement.serial = cli_number(&cli, 1, JSON_INT_MAX);
	}
	if (cli.count != 1)
		cli_misuse(&cli, "name one policy");

	int status = sign(&arena, &s, cli.operands[0], key) ? report(&s) : cli_failure();
	sodium_memzero(&s.key, sizeof(s.key));
	return status;
}

int
sign_main(char **argv)
{
	settings_are_for_another_host();
	return run(argv, &policy_subject,
	    "usage: b-policy sign [flags] policy\n"
	    "Sign a policy, in the file policy.sig.");
}

int
manifest_main(char **argv)
{
	return run(argv, &manifest_subject,
	    "usage: b-policy manifest [flags] policy\n"
	    "Sign the digests of these tools, the scanner and any VMs, in policy.manifest.");
}
