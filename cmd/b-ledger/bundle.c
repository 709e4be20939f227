#include "cmd/b-ledger/bundle.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/b-ledger/verbs.h"
#include "common/base/parallel.h"
#include "common/base/signals.h"
#include "common/receipt/dsse.h"
#include "common/record/flags.h"
#include "common/walls/landlock.h"

enum {
	FLAG_INPUTS = FLAG_VERB,
	FLAG_ALL,
	FLAG_ALLOW_EMPTY
};

enum {
	SPOOL_SIZE = 256 * KiB,
	BATCH_SIZE = 32,
	RECEIPTS_PER_THREAD = 4
};

static const struct flag flags[] = {
	{ 'o', "output", "FILE", "write the bundle here, and not to standard output" },
	{ FLAG_TASK, "task", "NAME", "take every receipt of this task" },
	{ FLAG_ALL, "all", NULL, "take every receipt in the ledger" },
	{ FLAG_ALLOW_EMPTY, "allow-empty", NULL, "a file need not hold any receipt" },
	{ FLAG_INPUTS, "inputs", NULL, "add input files, standard input and the environment" },
	{ 'k', "trust", "KEYS", "also take receipts that these public keys signed" },
	{ 0 },
};

/* A member whose size is not known until it is whole, and that may be too large to hold. */
struct spool {
	int fd;
	int64_t size;
	struct buf pending;
	struct hasher hasher;
};

struct bundler {
	struct arena arena;
	struct signing_key key;
	struct trust trust;
	struct extract extract;
	struct packer packer;
	struct json *members; /* of the index */

	struct {
		int64_t index;
		struct arena arena;
		struct receipt receipt;
	} batch[BATCH_SIZE];
};

static bool
spool_start(struct spool *s, const struct store *store)
{
	struct token name = token_new();

	hash_start(&s->hasher);
	s->fd = openat(store->tmp, name.s, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return (s->fd >= 0 && unlinkat(store->tmp, name.s, 0) == 0) ||
	    fail_errno("can't write to %s/tmp", store->state.path);
}

static bool
spool_flush(struct spool *s, size_t least)
{
	struct str data = buf_str(&s->pending);

	if (data.n < least)
		return true;
	hash_add(&s->hasher, data);
	s->size += (int64_t)data.n;
	s->pending.n = 0;
	return still_wanted() &&
	    (write_all(s->fd, data) || fail_errno("can't write to the state directory"));
}

static bool
spool_finish(struct bundler *b, struct spool *s, const char *name)
{
	bool ok = spool_flush(s, 0) && output_file(&b->packer.out, name, s->fd, s->size);

	json_set_digest(b->members, name, hash_end(&s->hasher));
	close_fd(&s->fd);
	buf_free(&s->pending);
	return ok;
}

static bool
write_note(struct bundler *b, const char *name, struct str note)
{
	json_set_digest(b->members, name, digest_of(note));
	return output_text(&b->packer.out, name, note);
}

static int
text_order(const void *a, const void *b)
{
	return strcmp(((const struct str *)a)->p, ((const struct str *)b)->p);
}

/* Sorted, since a directory's order would make two bundles of one ledger differ. */
static bool
write_checkpoints(struct bundler *b)
{
	const struct json *cosigned = b->extract.view.cosigned;
	struct str notes[WITNESSES_MAX];
	bool ok = write_note(b, BUNDLE_CHECKPOINT, buf_str(&b->extract.note));

	for (size_t i = 0; i < cosigned->n; i++)
		notes[i] = json_to_bytes(&b->arena, json_item(cosigned, i));
	qsort(notes, cosigned->n, sizeof(*notes), text_order);
	for (size_t i = 0; ok && i < cosigned->n; i++)
		ok = write_note(b, arena_printf(&b->arena, BUNDLE_WITNESSED "%zu", i), notes[i]);
	return ok;
}

static bool
write_leaves(struct bundler *b)
{
	const struct ledger_view *view = &b->extract.view;
	AUTO_ENTRIES struct entry_reader in = { .fd = view->entries, .end = view->bytes };
	AUTO_ARENA struct arena arena = { 0 };
	static struct spool s;
	struct entry_line line;
	enum entry_result result;

	if (!spool_start(&s, &b->packer.store))
		return false;
	for (; (result = entries_next(&in, &line)) == ENTRY_READ; arena_reset(&arena)) {
		const struct json *leaf = entry_leaf(&arena, line.text);

		if (!leaf || !spool_flush(&s, SPOOL_SIZE))
			return false;
		buf_puts(&s.pending, "{\"leaf\":");
		json_write(&s.pending, leaf);
		buf_puts(&s.pending, "}\n");
	}
	return result == ENTRY_END && spool_finish(b, &s, BUNDLE_LEAVES);
}

static bool
fetch_receipt(void *bundler, size_t i)
{
	struct bundler *b = bundler;

	arena_reset(&b->batch[i].arena);
	return extract_receipt(
	    &b->extract, &b->batch[i].arena, b->batch[i].index, &b->trust, &b->batch[i].receipt);
}

static bool
write_receipts(struct bundler *b)
{
	int64_t next = 0, end = b->extract.history.size;
	static struct spool s;
	bool ok = spool_start(&s, &b->packer.store);

	while (ok && next < end) {
		size_t n = 0;

		for (; next < end && n < BATCH_SIZE; next++)
			if (b->extract.chosen[next])
				b->batch[n++].index = next;
		ok = parallel_for(n, RECEIPTS_PER_THREAD, fetch_receipt, b);
		for (size_t i = 0; ok && i < n; i++) {
			json_write(&s.pending, b->batch[i].receipt.envelope);
			buf_putc(&s.pending, '\n');
			ok = spool_flush(&s, SPOOL_SIZE) &&
			    pack_blobs(&b->packer, b->batch[i].receipt.record);
		}
	}
	return ok && spool_finish(b, &s, BUNDLE_RECEIPTS);
}

/* Last, so that a stream that was broken off can't pass for a bundle. */
static bool
write_index(struct bundler *b)
{
	AUTO_BUF struct buf text = { 0 };
	struct json *index = json_new(&b->arena, JSON_OBJECT);

	json_set_int(index, "v", BUNDLE_VERSION);
	json_set_bool(index, "inputs", b->packer.inputs);
	json_set(index, "members", b->members);
	pack_report(&b->packer, index);
	json_write(&text, index);

	const struct json *envelope =
	    dsse_sign(&b->arena, str(BUNDLE_TYPE), buf_str(&text), &b->key);
	text.n = 0;
	json_write(&text, envelope);
	buf_putc(&text, '\n');
	return output_text(&b->packer.out, BUNDLE_INDEX, buf_str(&text));
}

/* The signing key's issuer vouches for the other jobs that have written to this ledger. */
static bool
load(struct bundler *b, const char *key)
{
	struct store *store = &b->packer.store;

	if (!ledger_look(&b->extract.view, &b->arena, NULL))
		return error_status() == STATUS_INVALID &&
		    fail(STATUS_INVALID,
		        "there is no ledger at %s; run something first, or set "
		        "BULKHEAD_HOME to the state directory of the runs",
		        b->extract.view.path ? b->extract.view.path : "all");
	if (!store_open(store) || !state_signing_key(&store->state, key, &b->key))
		return false;
	trust_own_key(&b->trust, &b->key);
	return extract_load(&b->extract, &b->arena, &store->state, &b->key);
}

static bool
choose(struct extract *x, const struct cli *cli, const struct json *tasks, bool all)
{
	bool ok = !all || extract_choose_all(x);

	for (size_t i = 0; ok && i < tasks->n; i++)
		ok = extract_choose_task(x, json_to_name(tasks->arena, json_item(tasks, i)));
	for (int i = 0; ok && i < cli->count; i++)
		ok = extract_choose_file(x, cli->operands[i]);
	return ok;
}

static bool
write_bundle(struct bundler *b, const char *path)
{
	struct packer *p = &b->packer;

	b->members = json_new(&b->arena, JSON_OBJECT);
	if (!signals_catch() || !output_open(&p->out, &b->arena, path, p->inputs))
		return false;

	bool ready = snapshots_open(&p->snapshots, &p->store);
	confine_writes((struct place[]){ { p->out.dir, MAY_EDIT }, { p->store.tmp, MAY_EDIT },
	                   { b->extract.view.dir, MAY_EDIT } },
	    3);
	if (ready && write_checkpoints(b) && write_leaves(b) && write_receipts(b) &&
	    extract_keep_checkpoint(&b->extract, &b->key) && write_index(b) &&
	    output_finish(&p->out))
		return true;
	output_abandon(&p->out);
	return false;
}

int
bundle_main(char **argv)
{
	struct cli cli = {
		.tool = "b-ledger",
		.verb = "bundle",
		.usage =
		    "usage: b-ledger bundle [flags] receipt ...\n"
		    "       b-ledger bundle [flags] --task NAME | --all\n"
		    "Write one tar with all that an auditor needs to check these runs offline.",
		.tables = { flags, key_flags },
	};
	static struct bundler b;
	struct json *tasks = json_new(&b.arena, JSON_ARRAY);
	const char *key = NULL, *path = NULL;
	bool all = false;

	cli_start(&cli, argv);
	for (int flag; (flag = cli_next(&cli));) {
		if (flag == 'k' && !trust_add_file(&b.trust, cli.value))
			return cli_failure();
		if (flag == 'o')
			path = streq(cli.value, "-") ? NULL : cli.value;
		if (flag == FLAG_KEY)
			key = cli.value;
		if (flag == FLAG_TASK)
			json_push_text(tasks, cli.value);
		b.packer.inputs |= flag == FLAG_INPUTS;
		b.extract.allow_empty |= flag == FLAG_ALLOW_EMPTY;
		all |= flag == FLAG_ALL;
	}
	if (!all && !tasks->n && !cli.count)
		cli_misuse(&cli, "name the receipts' files, or give --task or --all");
	if (path && is_among_files(path, cli.operands))
		cli_misuse(&cli, "%s is also a receipt to take; give -o another name", path);
	if (load(&b, key) && choose(&b.extract, &cli, tasks, all) && write_bundle(&b, path))
		return STATUS_OK;
	if (signal_caught())
		signal_die(signal_caught());
	return cli_failure();
}
