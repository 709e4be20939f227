#include "common/ledger/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/ledger/entries.h"
#include "common/ledger/recover.h"
#include "common/receipt/receipt.h"

#define SPARE "checkpoint.next"

enum {
	ORIGIN_MAX = 256,
	KIND_MAX = 32
};

bool
ledger_trouble(const struct ledger *l, const char *file)
{
	return fail_errno("%s/%s", l->path.p, file);
}

static bool
load_origin(struct ledger *l)
{
	AUTO_BUF struct buf text = { 0 };

	if (faccessat(l->dir, "origin", F_OK, 0) < 0) {
		buf_printf(&text, "bulkhead/%s\n", token_new().s);
		if (!file_put(l->dir, "origin", buf_str(&text), 0600, PUT_NEW | PUT_SYNC) &&
		    errno != EEXIST)
			return ledger_trouble(l, "origin");
		text.n = 0;
	}
	if (!file_read(l->dir, "origin", ORIGIN_MAX, &text))
		return ledger_trouble(l, "origin");
	buf_put(&l->origin, text_trim(buf_str(&text)));
	return vkey_name_ok(buf_str(&l->origin)) ||
	    fail(STATUS_INVALID, "%s/origin must hold one word of ASCII with no plus sign",
	        l->path.p);
}

/* Anew for each append, since the operator may have put a restored file in its place. */
static bool
open_entries(struct ledger *l)
{
	close_fd(&l->entries);
	l->entries = openat(l->dir, ENTRIES, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	return l->entries >= 0 || ledger_trouble(l, ENTRIES);
}

/* Whoever made the folder, or writes the first entry, may be killed before it syncs a name. */
static bool
sync_names_if_new(const struct ledger *l, const struct state *state)
{
	return lseek(l->entries, 0, SEEK_END) > 0 ||
	    (fsync(l->dir) == 0 && fsync(state->fd) == 0) || ledger_trouble(l, "");
}

bool
ledger_open(struct ledger *l, const struct state *state)
{
	*l = (struct ledger){ .dir = state_dir(state, "ledger"), .entries = -1 };
	buf_printf(&l->path, "%s/ledger", state->path);
	return l->dir >= 0 && open_entries(l) && sync_names_if_new(l, state) && load_origin(l) &&
	    index_open(&l->index, l->dir);
}

static bool
write_durably(struct ledger *l, struct str text)
{
	if (!index_announce(&l->index, l->entries, PHASE_WRITING))
		return ledger_trouble(l, "marks");
	if (pwrite_all(l->entries, text, l->index.bytes) &&
	    index_announce(&l->index, l->entries, PHASE_INDEXING) && fdatasync(l->entries) == 0 &&
	    (l->index.bytes > 0 || fsync(l->dir) == 0)) /* a new file needs its name too */
		return true;
	ledger_trouble(l, ENTRIES);
	if (ftruncate(l->entries, l->index.bytes) < 0)
		return fail_wrap(STATUS_ERROR, "the failed write could not be taken back");
	index_announce(&l->index, l->entries, PHASE_IDLE);
	return false;
}

static bool
write_entries(struct ledger *l, struct addition *adds, size_t count)
{
	AUTO_BUF struct buf text = { 0 };
	struct str line;

	for (size_t i = 0; i < count; i++) {
		struct json *entry = json_new(adds[i].leaf->arena, JSON_OBJECT);

		json_set(entry, "leaf", adds[i].leaf);
		if (adds[i].receipt)
			json_set(entry, "receipt", adds[i].receipt);
		if (adds[i].notice)
			json_set(entry, "notice", adds[i].notice);
		json_write(&text, entry);
		buf_putc(&text, '\n');
	}
	if (!write_durably(l, buf_str(&text)))
		return false;
	for (struct str rest = buf_str(&text); str_cut(&rest, '\n', &line); adds++) {
		adds->index = l->index.size;
		if (!index_add(&l->index, adds->leaf, (int64_t)line.n + 1, &adds->number))
			return ledger_trouble(l, INDEX_FILES);
	}
	return true;
}

/* Two files trade places, since making one and freeing another can cost more than the sync. */
static bool
put_checkpoint(const struct ledger *l, struct str note)
{
	AUTO_CLOSE int fd = openat(l->dir, SPARE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	struct stat st;

	return fd >= 0 && fstat(fd, &st) == 0 && pwrite_all(fd, note, 0) &&
	    (st.st_size <= (off_t)note.n || ftruncate(fd, (off_t)note.n) == 0) &&
	    (renameat2(l->dir, SPARE, l->dir, "checkpoint", RENAME_EXCHANGE) == 0 ||
	        renameat(l->dir, SPARE, l->dir, "checkpoint") == 0);
}

bool
ledger_sign(const struct ledger *l, const struct signing_key *key, struct buf *note)
{
	struct checkpoint c = { .origin = buf_str(&l->origin), .size = l->index.size };
	size_t start = note->n;

	if (!merkle_root(&l->index.tree, (uint64_t)c.size, &c.root))
		return ledger_trouble(l, "hashes");
	checkpoint_sign(note, &c, key);
	return put_checkpoint(l, str_from(buf_str(note), start)) || ledger_trouble(l, "checkpoint");
}

static bool
prove(const struct ledger *l, struct addition *adds, size_t count, const struct signing_key *key)
{
	AUTO_BUF struct buf note = { 0 }, text = { 0 };

	if (!ledger_sign(l, key, &note))
		return false;
	for (size_t i = 0; i < count; i++) {
		struct tlog_proof proof = { .index = adds[i].index, .note = buf_str(&note) };

		if (!merkle_prove(&l->index.tree, (uint64_t)proof.index, (uint64_t)l->index.size,
		        &proof.path))
			return ledger_trouble(l, "hashes");
		text.n = 0;
		proof_write(&text, &proof);
		adds[i].proof = json_string(adds[i].leaf->arena, buf_str(&text));
	}
	return true;
}

bool
ledger_lock(struct ledger *l)
{
	if (flock(l->dir, LOCK_EX) < 0)
		return ledger_trouble(l, "");
	if (open_entries(l) && ledger_recover(l))
		return true;
	ledger_unlock(l);
	return false;
}

void
ledger_unlock(const struct ledger *l)
{
	flock(l->dir, LOCK_UN);
}

bool
ledger_add(struct ledger *l, struct addition *adds, size_t count, const struct signing_key *key)
{
	if (count == 0)
		return true;
	if (!ledger_lock(l))
		return false;

	bool ok = write_entries(l, adds, count) &&
	    (index_commit(&l->index, l->entries) || ledger_trouble(l, INDEX_FILES)) &&
	    (!key || prove(l, adds, count, key));
	ledger_unlock(l);
	return ok;
}

/* An entry that can't be read back would stop every later rebuild and audit. */
static bool
fit_to_log(const char *kind, struct json *notice)
{
	AUTO_BUF struct buf text = { 0 };
	AUTO_ARENA struct arena arena = { 0 };
	size_t n = strspn(kind, "abcdefghijklmnopqrstuvwxyz-");

	if (n == 0 || n > KIND_MAX || kind[n] || streq(kind, "attempt") || streq(kind, "receipt"))
		return fail(STATUS_INVALID,
		    "a notice's kind must be up to %d small letters and hyphens, and neither "
		    "attempt nor receipt",
		    KIND_MAX);
	buf_puts(&text, "[[0,0,0],"); /* as deep as the entry, and with as many values */
	json_write(&text, notice);
	buf_putc(&text, ']');
	if (text.n > LINE_LIMIT)
		return fail(STATUS_INVALID, "the notice is longer than %d bytes", LINE_LIMIT);
	return json_parse(&arena, buf_str(&text)) ||
	    fail_wrap(STATUS_INVALID, "the notice is too big for an entry");
}

bool
ledger_notice(struct ledger *l, const char *kind, struct json *notice)
{
	struct addition add = { .leaf = leaf_for_notice(notice->arena, kind, notice),
		.notice = notice };

	return fit_to_log(kind, notice) && ledger_add(l, &add, 1, NULL);
}

bool
state_notice(const struct state *state, const char *kind, struct json *notice)
{
	static struct ledger ledger;
	static bool is_open;

	is_open = is_open || ledger_open(&ledger, state);
	return is_open && ledger_notice(&ledger, kind, notice);
}
