/* Storing secrets and granting them. Each act is logged, by the secret's name, before it is done.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "cmd/b-secret/secret.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/domain/journal.h"
#include "common/leak/leak.h"
#include "common/leak/spell.h"
#include "common/ledger/ledger.h"

static bool
read_typed(const char *name, struct buf *text)
{
	struct termios was, hushed;

	tcgetattr(STDIN_FILENO, &was);
	hushed = was;
	hushed.c_lflag = (hushed.c_lflag & ~(tcflag_t)(ECHO | ISIG)) | ECHONL;
	hushed.c_cc[VEOL] = was.c_cc[VINTR]; /* so that it ends the line, and the echo comes back */
	tcsetattr(STDIN_FILENO, TCSAFLUSH, &hushed);
	dprintf(STDERR_FILENO, "%s (not shown): ", name);

	ssize_t n = read(STDIN_FILENO, buf_room(text, SECRET_VALUE_MAX), SECRET_VALUE_MAX);
	tcsetattr(STDIN_FILENO, TCSAFLUSH, &was);
	text->n = n > 0 && text->p[n - 1] != (char)was.c_cc[VINTR] ? (size_t)n : 0;
	return n >= 0;
}

bool
value_read(const struct order *o, struct str *value)
{
	AUTO_BUF struct buf text = { 0 };
	const char *given = o->variable ? getenv(o->variable) : NULL;

	if (o->variable && !given)
		return fail(
		    STATUS_INVALID, "--env takes the name of a variable that is set and exported");
	if (given)
		buf_puts(&text, given);
	else if (!(o->file ? file_read(AT_FDCWD, o->file, SECRET_VALUE_MAX + 2, &text)
	                 : isatty(STDIN_FILENO)
	                 ? read_typed(o->name, &text)
	                 : read_rest(STDIN_FILENO, SECRET_VALUE_MAX + 2, &text)))
		return fail(STATUS_INVALID, "%s: %s", o->file ? o->file : "standard input",
		    errno == EFBIG ? "a value may have 16 KiB" : strerror(errno));
	if (text_is_utf16(buf_str(&text)))
		return fail(STATUS_INVALID, "the value is UTF-16; save it as UTF-8");

	struct str trimmed = text_trim(buf_str(&text));
	*value = bytes(arena_str(o->arena, trimmed), trimmed.n);
	if (value->n > SECRET_VALUE_MAX)
		return fail(STATUS_INVALID, "a value may have 16 KiB");
	if (value->n == 0)
		return fail(
		    STATUS_INVALID, "the value is empty; pipe it in, or use --file or --env");
	return count_symbols(*value) >= LEAK_LEAST ||
	    fail(STATUS_INVALID,
	        "a value needs %d letters and digits or more, or it could not be told from other "
	        "text",
	        LEAK_LEAST);
}

static struct json *
notice_of(const struct order *o, const char *kind)
{
	struct json *notice = event_new(o->arena, kind, o->domain);

	json_set_text(notice, "secret", o->name);
	return notice;
}

static bool
logged(const struct keeper *k, struct json *notice)
{
	return state_notice(k->domains.state, json_text_at(notice, "kind"), notice);
}

/* A new value keeps the grants; and the hosts and places too, unless others are given. */
bool
secret_add(const struct keeper *k, const struct order *o, struct str value)
{
	struct json *notice = notice_of(o, "secret-added");
	struct secret *all, s = { o->name, value, json_new(o->arena, JSON_OBJECT) };
	bool exists = faccessat(k->vault, o->name, F_OK, 0) == 0;
	size_t count;

	if (exists && !o->replace)
		return fail(STATUS_INVALID,
		    "there is a secret %s already; --replace gives it a new value", o->name);
	if (exists ? !secret_load(k->vault, o->arena, o->name, &s)
	           : !secrets_load(k->vault, o->arena, &all, &count))
		return false;
	if (!exists && count == SECRETS_MAX)
		return fail(
		    STATUS_INVALID, "there are %d secrets already; remove one", SECRETS_MAX);
	if (!exists)
		json_set_new(s.json, "grants", JSON_ARRAY);
	if (!exists || o->hosts->n)
		json_set(s.json, "hosts", o->hosts);
	if (!exists || o->places->n)
		json_set(s.json, "in", o->places);
	if (!exists || o->hosts->n || o->http)
		json_set_bool(s.json, "http", o->http);
	json_set_int(s.json, "v", SECRET_VERSION);
	json_set_text(s.json, "added", timestamp_now().s);
	json_set(s.json, "value", json_bytes(o->arena, value));
	json_set(notice, "hosts", json_get(s.json, "hosts"));
	return logged(k, notice) && secret_save(k->vault, &s);
}

/* Returns how many it took away: the domain's, or with `all` every one. */
static size_t
drop_grants(struct secret *s, const char *domain, bool all)
{
	const struct json *old = json_get(s->json, "grants");
	struct json *kept = json_set_new(s->json, "grants", JSON_ARRAY);

	for (size_t i = 0; !all && i < old->n; i++) {
		const char *whose = json_text_at(json_item(old, i), "domain");

		if (whose ? !streq(whose, domain) : domain != NULL)
			json_push(kept, json_item(old, i));
	}
	return old->n - kept->n;
}

bool
secret_give(const struct keeper *k, const struct order *o)
{
	struct json *grant = json_new(o->arena, JSON_OBJECT),
	            *notice = notice_of(o, "secret-granted");
	struct domain d;
	struct secret s;

	if (!secret_load(k->vault, o->arena, o->name, &s) ||
	    (o->domain && !domain_load(k->domains.dir, o->arena, o->domain, &d)))
		return false;
	drop_grants(&s, o->domain, false);
	if (json_count(json_get(s.json, "grants")) >= GRANTS_MAX)
		return fail(
		    STATUS_INVALID, "%s has %d grants already; revoke some", o->name, GRANTS_MAX);
	json_set_text(grant, "domain", o->domain);
	json_set_text(grant, "id", o->domain ? d.id : NULL);
	json_set_text(grant, "expires", o->expires ? timestamp(o->expires).s : NULL);
	json_set(
	    grant, "uses", o->uses ? json_int(o->arena, o->uses) : json_new(o->arena, JSON_NULL));
	json_set(notice, "expires", json_get(grant, "expires"));
	json_set(notice, "uses", json_get(grant, "uses"));
	json_push(json_get(s.json, "grants"), grant);
	return logged(k, notice) && secret_save(k->vault, &s);
}

/* Here and below the act comes first, so that trouble with the ledger can't keep a secret in use.
 */
bool
secret_revoke(const struct keeper *k, const struct order *o)
{
	struct secret s;

	if (!secret_load(k->vault, o->arena, o->name, &s))
		return false;
	if (drop_grants(&s, o->domain, !o->domain) == 0 && o->domain)
		return fail(STATUS_INVALID,
		    "%s has no grant for just that domain; without --domain, all are revoked",
		    o->name);
	return secret_save(k->vault, &s) && logged(k, notice_of(o, "secret-revoked"));
}

bool
secret_remove(const struct keeper *k, const struct order *o)
{
	if (unlinkat(k->vault, o->name, 0) < 0 || fsync(k->vault) < 0)
		return errno == ENOENT ? fail(STATUS_INVALID, "there is no secret %s", o->name)
		                       : fail_errno("%s", o->name);
	return logged(k, notice_of(o, "secret-removed"));
}
