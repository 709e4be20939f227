/* b-ledger verify: its flags, and what it reports. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "cmd/b-ledger/verbs.h"
#include "cmd/b-ledger/verify.h"
#include "common/base/text.h"
#include "common/store/state.h"
#include "common/walls/landlock.h"

enum {
	FLAG_TEXT = FLAG_VERB
};

static const struct flag flags[] = {
	TRUST_FLAG,
	WITNESS_FLAG,
	LEDGER_FLAG,
	{ FLAG_CHECKPOINT, "checkpoint", "FILE", "the ledger must extend this checkpoint" },
	{ FLAG_TEXT, "text", NULL, "print a summary for people in place of JSON" },
	{ 0 },
};

/* With the lock, since the next writer will remove a torn line. Whole ones never change. */
static bool
find_end(struct audit *a)
{
	char block[16 * KiB];
	const char *newline = NULL;
	struct stat st;

	flock(a->view.dir, LOCK_SH);

	bool ok = fstat(a->view.entries, &st) == 0;
	int64_t all = a->end = ok ? min64(st.st_size, a->view.bytes) : 0;

	while (ok && !newline && a->end > 0) {
		size_t n = (size_t)min64(a->end, sizeof(block));

		a->end -= (int64_t)n;
		ok = pread_exact(a->view.entries, block, n, a->end);
		if (ok && (newline = memrchr(block, '\n', n)))
			a->end += newline + 1 - block;
	}
	a->torn = all - a->end;
	if (!ok)
		error_set_errno("%s/" ENTRIES, a->view.path);
	flock(a->view.dir, LOCK_UN);
	return ok;
}

/* Returns the most entries that any has cosigned, or -1. */
static int64_t
add_witnesses(const struct audit *a, struct json *list)
{
	int64_t most = -1;

	for (size_t i = 0; i < a->trust.witness_count; i++) {
		struct json *w = json_push(list, json_new(list->arena, JSON_OBJECT));
		int64_t size = -1;

		for (const struct claim *k = a->claims; k != a->claims + a->claim_count; k++)
			if (k->holds && k->c.witnessed.by >> i & 1)
				size = max64(size, k->c.size);
		json_set_text(w, "name", a->trust.witnesses[i].name);
		json_set_int(w, "size", max64(size, 0));
		most = max64(most, size);
	}
	return most;
}

static void
add_notes(const struct audit *a, int64_t witnessed, struct json *notes)
{
	struct arena *arena = notes->arena;
	int64_t covered = 0;

	for (const struct claim *k = a->claims; k != a->claims + a->claim_count; k++)
		covered = max64(covered, k->c.size);
	if (a->torn)
		json_push_text(notes,
		    arena_printf(arena,
		        "the last %" PRId64 " bytes are of an entry whose writer never finished; "
		        "the next writer will remove them",
		        a->torn));
	if (!a->view.checkpoint.n)
		json_push_text(notes, "the ledger has no checkpoint of its own");
	if (a->signed_size < covered)
		json_push_text(notes,
		    arena_printf(arena,
		        "entry %" PRId64 " is dated after the period of the key that signed its "
		        "checkpoint, so nothing vouches for the order from there on",
		        a->signed_size));
	if (a->unsigned_receipts)
		json_push_text(notes,
		    arena_printf(arena, "no checkpoint vouches for the last %" PRId64 " receipt%s",
		        a->unsigned_receipts, plural(a->unsigned_receipts)));
	if (witnessed > 0 && witnessed < a->size)
		json_push_text(notes,
		    arena_printf(
		        arena, "no witness has seen the entries from %" PRId64 " on", witnessed));
}

static const char *
add_fault(const struct fault *f, struct json *summary)
{
	struct json *bad = json_set_new(summary, "bad", JSON_OBJECT);

	json_set_int(bad, "index", f->first);
	json_set_int(bad, "line", f->first + 1);
	json_set_int(bad, "last", f->last);
	if (f->first == f->last)
		return arena_printf(summary->arena, "entry %" PRId64 " (line %" PRId64 "): %s",
		    f->first, f->first + 1, f->why);
	return arena_printf(summary->arena,
	    "one of entries %" PRId64 " to %" PRId64 " (lines %" PRId64 " to %" PRId64 "): %s",
	    f->first, f->last, f->first + 1, f->last + 1, f->why);
}

static enum status
conclude(const struct audit *a, struct json *summary)
{
	struct fault fault = claims_blame(a);
	struct json *notes = json_set_new(summary, "notes", JSON_ARRAY);
	int64_t witnessed = add_witnesses(a, json_set_new(summary, "witnesses", JSON_ARRAY));
	const char *reason = fault.first != NEVER ? add_fault(&fault, summary) : a->bad_checkpoint;
	enum status status = reason ? STATUS_FORGED : STATUS_OK;

	if (!reason && a->keys_given && !a->claim_count) {
		status = STATUS_UNSEALED;
		reason = "the ledger has no checkpoint, so no key vouches for it; ask for a copy "
		         "with one, or give one with --checkpoint";
	}
	if (!reason && a->trust.witness_count && witnessed < min64(a->size, 1)) {
		status = STATUS_UNSEALED;
		reason = "none of the witnesses given has cosigned any of this ledger; run "
		         "b-ledger anchor, or give a cosigned checkpoint with --checkpoint";
	}
	if (status != STATUS_FORGED) {
		add_notes(a, witnessed, notes);
		json_set_int(summary, "signed", a->signed_size);
		json_set_int(summary, "witnessed", max64(witnessed, 0));
	}
	if (reason)
		json_set_text(summary, "reason", reason);
	json_set_text(summary, "status", status_name(status));
	json_set(summary, "origin",
	    a->claim_count ? json_bytes(summary->arena, a->claims[0].c.origin) : NULL);
	json_set_int(summary, "entries", a->size);
	json_set_int(summary, "attempts", a->kinds[LEAF_ATTEMPT]);
	json_set_int(summary, "receipts", a->kinds[LEAF_RECEIPT]);
	json_set_int(summary, "notices", a->kinds[LEAF_NOTICE]);
	json_set_int(summary, "torn", a->torn);
	return status;
}

static void
write_row(struct buf *out, const char *label, const struct json *value)
{
	AUTO_ARENA struct arena arena = { 0 };

	if (!value)
		return;
	buf_printf(out, "%-10s ", label);
	if (json_is(value, JSON_INT))
		buf_int(out, value->integer);
	else
		text_escape(out, json_to_bytes(&arena, value));
	buf_putc(out, '\n');
}

static void
write_text(struct buf *out, const struct json *summary)
{
	static const char *const rows[] = { "status", "reason", "origin", "entries", "attempts",
		"receipts", "notices", "signed" };
	const struct json *notes = json_get(summary, "notes");

	for (size_t i = 0; i < LEN(rows); i++)
		write_row(out, rows[i], json_get(summary, rows[i]));
	if (json_count(json_get(summary, "witnesses")))
		write_row(out, "witnessed", json_get(summary, "witnessed"));
	for (size_t i = 0; i < notes->n; i++)
		write_row(out, "note", json_item(notes, i));
}

static int
report(struct audit *a, bool text)
{
	AUTO_BUF struct buf out = { 0 };
	struct json *summary = json_new(&a->arena, JSON_OBJECT);
	enum status status = conclude(a, summary);
	const struct json *notes = json_get(summary, "notes");

	if (text) {
		write_text(&out, summary);
	} else {
		for (size_t i = 0; i < notes->n; i++)
			say("%s: %s", a->view.path, json_to_text(json_item(notes, i)));
		if (status != STATUS_OK)
			say("%s: %s: %s", a->view.path, status_name(status),
			    json_to_name(&a->arena, json_get(summary, "reason")));
		json_write(&out, summary);
		buf_putc(&out, '\n');
	}
	return (int)max64(status, cli_print(buf_str(&out)));
}

static bool
add_saved(struct json *saved, const char *path)
{
	AUTO_BUF struct buf note = { 0 };
	struct json *pair = json_push(saved, json_new(saved->arena, JSON_ARRAY));

	json_push_text(pair, path);
	return checkpoint_load(path, &note) &&
	    json_push(pair, json_bytes(saved->arena, buf_str(&note)));
}

int
verify_main(char **argv)
{
	struct cli cli = {
		.tool = "b-ledger",
		.verb = "verify",
		.usage = "usage: b-ledger verify [flags]\n"
		         "Check every entry, the tree and the checkpoints, and name the first bad "
		         "entry.",
		.tables = { flags },
	};
	static struct audit a;
	struct json *saved = json_new(&a.arena, JSON_ARRAY);
	const char *path = NULL;
	bool text = false;

	cli_start(&cli, argv);
	for (int flag; (flag = cli_next(&cli));) {
		if ((flag == 'k' && !trust_add_file(&a.trust, cli.value)) ||
		    (flag == 'w' && !trust_add_witnesses(&a.trust, cli.value)) ||
		    (flag == FLAG_CHECKPOINT && !add_saved(saved, cli.value)))
			return cli_failure();
		if (flag == FLAG_LEDGER)
			path = cli.value;
		text |= flag == FLAG_TEXT;
	}
	if (cli.count)
		cli_misuse(&cli,
		    "it takes no operands; name a ledger's directory with --ledger, or check a "
		    "bundle with b-verify");
	a.keys_given = a.trust.n > 0;
	if (!ledger_look(&a.view, &a.arena, path) || (!a.trust.n && !trust_this_host(&a.trust)))
		return cli_failure();
	a.hashes = openat(a.view.dir, "hashes", O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	confine(NULL, 0);
	if (!find_end(&a))
		return cli_failure();
	claims_gather(&a, saved);
	return audit_scan(&a) ? report(&a, text) : cli_failure();
}
