#include "cmd/b-ledger/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/tlog/note.h"

#define ENTRIES "entries.jsonl"
#define SPARE "checkpoint.next"
#define RESTORE "restore the ledger from a copy, or move its directory aside to start a new one"

enum {
	ORIGIN_MAX = 256
};

static bool
trouble(const struct ledger *l, const char *file)
{
	return fail_errno("%s/%s", l->path.p, file);
}

static bool
load_origin(struct ledger *l)
{
	AUTO_BUF struct buf text = { 0 };

	if (faccessat(l->dir, "origin", F_OK, 0) < 0) {
		buf_printf(&text, "bulkhead/%s\n", token_new().s);
		/* Its sync of the directory also makes the new entries file durable. */
		if (!file_put(l->dir, "origin", buf_str(&text), 0600, PUT_NEW | PUT_SYNC) &&
		    errno != EEXIST)
			return trouble(l, "origin");
		text.n = 0;
	}
	if (!file_read(l->dir, "origin", ORIGIN_MAX, &text))
		return trouble(l, "origin");
	buf_put(&l->origin, text_trim(buf_str(&text)));
	return note_name_ok(buf_str(&l->origin)) ||
	    fail(STATUS_INVALID, "%s/origin must hold one word of ASCII with no plus sign",
	        l->path.p);
}

/* Anew for each append, since the operator may have put a restored file in its place. */
static bool
open_entries(struct ledger *l)
{
	close_fd(&l->entries);
	l->entries = openat(l->dir, ENTRIES, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	return l->entries >= 0 || trouble(l, ENTRIES);
}

bool
ledger_open(struct ledger *l, const struct state *state)
{
	*l = (struct ledger){ .dir = state_dir(state, "ledger"), .entries = -1 };
	buf_printf(&l->path, "%s/ledger", state->path);
	return l->dir >= 0 && open_entries(l) && load_origin(l) &&
	    (index_open(&l->index, l->dir) || trouble(l, "hashes"));
}

/* A leaf comes first in its line and has no braces in it, so the receipt need not be parsed. */
static struct json *
leaf_of(struct arena *arena, struct str line)
{
	struct str rest, leaf;

	if (!str_skip(&line, "{\"leaf\":"))
		return NULL;
	rest = line;
	return str_cut(&rest, '}', &leaf) ? json_parse(arena, bytes(leaf.p, leaf.n + 1)) : NULL;
}

/* *torn is the length of a last line that has no newline. */
static bool
rebuild_index(struct ledger *l, int64_t *torn)
{
	AUTO_ARENA struct arena arena = { 0 };
	int fd = openat(l->dir, ENTRIES, O_RDONLY | O_CLOEXEC);
	FILE *in = fd < 0 ? NULL : fdopen(fd, "r");
	bool ok = in ? index_clear(&l->index) || trouble(l, "attempts") : trouble(l, ENTRIES);
	char *line = NULL;
	size_t cap = 0;
	int64_t number;

	for (ssize_t n; ok && (n = getline(&line, &cap, in)) > 0; arena_reset(&arena)) {
		const struct json *leaf = leaf_of(&arena, bytes(line, (size_t)n));

		if (line[n - 1] != '\n')
			*torn = n;
		else if (!leaf)
			ok = fail(STATUS_ERROR,
			    "%s/" ENTRIES ": line %" PRId64 " is damaged; " RESTORE, l->path.p,
			    l->index.size + 1);
		else
			ok = index_add(&l->index, leaf, n, &number) || trouble(l, "hashes");
	}
	ok = ok && (feof(in) || trouble(l, ENTRIES));
	free(line);
	if (in)
		fclose(in);
	return ok;
}

/* A log must never sign two histories, so the entries must extend the last checkpoint. */
static bool
extends_checkpoint(const struct ledger *l)
{
	AUTO_BUF struct buf note = { 0 };
	struct checkpoint last;
	struct digest root;

	if (!file_read(l->dir, "checkpoint", NOTE_MAX, &note))
		return errno == ENOENT || trouble(l, "checkpoint");
	if (!*buf_cstr(&note)) /* all that a crash can leave of one, since it is not synced */
		return true;
	if (!checkpoint_parse(buf_str(&note), &last) || !str_eq(last.origin, buf_str(&l->origin)))
		return fail(STATUS_ERROR,
		    "%s/checkpoint is damaged, or is another ledger's; " RESTORE, l->path.p);
	if (last.size <= l->index.size && !merkle_root(&l->index.tree, (uint64_t)last.size, &root))
		return trouble(l, "hashes");
	if (last.size > l->index.size || !digest_eq(root, last.root))
		return fail(STATUS_FORGED,
		    "%s/" ENTRIES " does not hold the %" PRId64 " entries that its checkpoint "
		    "signed; " RESTORE,
		    l->path.p, last.size);
	return true;
}

static bool
recover(struct ledger *l)
{
	int64_t torn = 0;

	if ((!index_resume(&l->index, l->entries) && !rebuild_index(l, &torn)) ||
	    !extends_checkpoint(l))
		return false;
	if (torn && ftruncate(l->entries, l->index.bytes) < 0)
		return trouble(l, ENTRIES);
	if (torn)
		say("%s/" ENTRIES ": removed %" PRId64
		    " bytes of an entry whose writer never finished",
		    l->path.p, torn);
	return true;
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
		json_write(&text, entry);
		buf_putc(&text, '\n');
	}
	if (!pwrite_all(l->entries, buf_str(&text), l->index.bytes) || fdatasync(l->entries) < 0) {
		trouble(l, ENTRIES);
		if (ftruncate(l->entries, l->index.bytes) < 0)
			error_wrap(STATUS_ERROR, "the failed write could not be taken back");
		return false;
	}
	for (struct str rest = buf_str(&text); str_cut(&rest, '\n', &line); adds++) {
		adds->index = l->index.size;
		if (!index_add(&l->index, adds->leaf, (int64_t)line.n + 1, &adds->number))
			return trouble(l, "hashes");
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

static bool
prove(const struct ledger *l, struct addition *adds, size_t count, const struct signing_key *key)
{
	struct checkpoint c = { .origin = buf_str(&l->origin), .size = l->index.size };
	AUTO_BUF struct buf note = { 0 }, text = { 0 };

	if (!merkle_root(&l->index.tree, (uint64_t)c.size, &c.root))
		return trouble(l, "hashes");
	checkpoint_sign(&note, &c, key);
	if (!put_checkpoint(l, buf_str(&note)))
		return trouble(l, "checkpoint");
	for (size_t i = 0; i < count; i++) {
		struct tlog_proof proof = { .index = adds[i].index, .note = buf_str(&note) };

		if (!merkle_prove(
		        &l->index.tree, (uint64_t)proof.index, (uint64_t)c.size, &proof.path))
			return trouble(l, "hashes");
		text.n = 0;
		proof_write(&text, &proof);
		adds[i].proof = json_string(adds[i].leaf->arena, buf_str(&text));
	}
	return true;
}

bool
ledger_add(struct ledger *l, struct addition *adds, size_t count, const struct signing_key *key)
{
	if (count == 0)
		return true;
	if (flock(l->dir, LOCK_EX) < 0)
		return trouble(l, "");

	bool ok = open_entries(l) && recover(l) && write_entries(l, adds, count) &&
	    (index_commit(&l->index, l->entries) || trouble(l, "attempts")) &&
	    (!key || prove(l, adds, count, key));
	flock(l->dir, LOCK_UN);
	return ok;
}
