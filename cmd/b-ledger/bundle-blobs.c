#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cmd/b-ledger/bundle.h"
#include "common/base/text.h"
#include "common/domain/quarantine.h"
#include "common/store/needs.h"
#include "common/store/walk.h"

enum {
	SMALL_SIZE = 256 * KiB, /* a larger blob is read twice, and never held */
	SNIFF_SIZE = 4 * KiB,
	LOSSES_SHOWN = 10
};

/* The values in the map of blobs. What one run has lost, another's snapshot may still have. */
enum {
	ABSENT,
	PACKED
};

static bool
is_packed(struct packer *p, struct digest d)
{
	return digest_eq(d, digest_of(str(""))) || *map_at(&p->blobs, d) == PACKED;
}

static bool
go_on(void *context UNUSED, int64_t bytes UNUSED)
{
	return still_wanted();
}

/* p->content is all of it, or with a descriptor its start. */
static bool
put(struct packer *p, struct digest d, int fd, int64_t size)
{
	char name[sizeof(BUNDLE_BLOBS) + sizeof(struct hex)];

	snprintf(name, sizeof(name), BUNDLE_BLOBS "%s", digest_hex(d).s);
	*map_at(&p->blobs, d) = PACKED;
	return fd < 0 ? output_text(&p->out, name, buf_str(&p->content))
	              : output_file(&p->out, name, fd, size);
}

/* A file that is not there, or is damaged, is no failure: the blob just stays absent. */
static bool
pack_from(struct packer *p, struct digest d, int dir, const char *path)
{
	struct stat st;
	AUTO_CLOSE int fd = entry_open(dir, path, &st);
	struct digest found;

	if (fd < 0)
		return errno == ENOENT || fail_errno("can't read %s in the store", path);

	int64_t size = st.st_size;
	bool small = size <= SMALL_SIZE;
	size_t held = small ? (size_t)size : SNIFF_SIZE;

	p->content.n = 0;
	if (!pread_exact(fd, buf_room(&p->content, held), held, 0) ||
	    (!small && !digest_copy_watched(fd, -1, &size, &found, &(struct watcher){ go_on, p })))
		return still_wanted() && fail_errno("can't read %s in the store", path);
	p->content.n = held;
	if (digest_eq(d, small ? digest_of(buf_str(&p->content)) : found))
		return put(p, d, small ? -1 : fd, size);
	say("the store's copy of %s is damaged", path);
	return true;
}

static bool
pack_blob(struct packer *p, struct digest d)
{
	if (!is_packed(p, d) && !pack_from(p, d, p->store.blobs, digest_hex(d).s))
		return false;
	return p->blobs.n <= BUNDLE_BLOBS_MAX ||
	    fail(STATUS_INVALID,
	        "a bundle holds at most %d different files; choose fewer receipts%s",
	        BUNDLE_BLOBS_MAX, p->inputs ? ", or leave out --inputs" : "");
}

static bool
pack_from_snapshot(struct packer *p, const struct snapshot_reader *reader, const struct entry *e)
{
	int layer = snapshot_layer_of(reader, e->path);
	char target[PATH_MAX];

	if (e->type != ENTRY_LINK)
		return pack_from(p, e->sha256, layer, e->path);
	if (!entry_read_link(layer, e->path, target) ||
	    !digest_eq(e->sha256, digest_of(str(target))))
		return true;
	buf_puts(&p->content, target);
	return put(p, e->sha256, -1, 0);
}

static void
say_lost(struct packer *p, const struct need *n, int64_t files)
{
	if (++p->losses > LOSSES_SHOWN)
		return;
	if (files)
		say("run %s: the store no longer has %" PRId64 " file%s of %s", p->run, files,
		    plural(files), n->where);
	else if (n->kind == NEED_POLICY)
		say("run %s: the store no longer has the policy", p->run);
	else
		say("run %s: the store no longer has %s%s", p->run,
		    need_is_manifest(n) ? "the manifest of " : "", n->where);
}

static bool
pack_files(struct packer *p, const struct need *n, const struct manifest *m)
{
	AUTO_READER struct snapshot_reader reader = { { -1, -1 } };
	struct snapshot snapshot;
	bool layered = n->kind == NEED_SNAPSHOT &&
	    snapshot_find(&p->snapshots, &n->sum, &snapshot) &&
	    snapshot_open(&p->snapshots, &snapshot, &reader);
	int64_t lost = 0;

	for (const struct entry *e = m->entries; e != m->entries + m->n; e++) {
		if (!entry_has_content(e))
			continue;
		p->content.n = 0;
		if ((layered && !is_packed(p, e->sha256) && !pack_from_snapshot(p, &reader, e)) ||
		    !pack_blob(p, e->sha256))
			return false;
		if (!is_packed(p, e->sha256))
			lost++;
		else if (entry_is_file(e) && e->size)
			warn_of_file(&p->warnings, e->path,
			    bytes(p->content.p, (size_t)min64((int64_t)p->content.n, SNIFF_SIZE)));
	}
	if (lost)
		say_lost(p, n, lost);
	return true;
}

/* Many runs share one tree, which need be gone through only once. */
static bool
seen_before(struct packer *p, const struct need *n)
{
	struct digest key[] = { n->sum.root, n->sum.times, { { (unsigned char)n->kind } } };

	return (*map_at(&p->manifests, digest_of(bytes(key, sizeof(key)))))++ > 0;
}

static bool
pack_need(void *packer, const struct need *n)
{
	struct packer *p = packer;
	AUTO_MANIFEST struct manifest m = { 0 };
	AUTO_BUF struct buf listing = { 0 };
	bool manifest = need_is_manifest(n);

	/* Asking after a blob is enough to have it marked as absent. */
	if (p->quarantined &&
	    (n->kind == NEED_CHANGES || n->kind == NEED_STREAM || streq(n->where, "run.stdout") ||
	        streq(n->where, "run.stderr"))) {
		is_packed(p, n->sum.root);
		is_packed(p, manifest ? n->sum.times : n->sum.root);
		return true;
	}
	if ((n->kind == NEED_VALUE && !p->inputs) || seen_before(p, n))
		return true;
	if (!pack_blob(p, n->sum.root) || (manifest && !pack_blob(p, n->sum.times)))
		return false;
	if (!is_packed(p, n->sum.root) || (manifest && !is_packed(p, n->sum.times)))
		say_lost(p, n, 0);
	if (!bundle_wants_files(n, p->inputs) || !is_packed(p, n->sum.root) ||
	    digest_eq(n->sum.root, digest_of(str(""))))
		return true;
	return blob_read(&p->store, n->sum.root, &listing) &&
	    manifest_parse(buf_str(&listing), &m) && pack_files(p, n, &m);
}

bool
pack_blobs(struct packer *p, const struct json *record)
{
	const char *id = json_text_at(record, "id");

	p->run = id ? id : "?";
	if ((p->quarantined = !quarantine_lifted(&p->store.state, record)))
		say("run %s: its output is left out: %s", p->run, error_text());
	warn_of_policy(&p->warnings, &p->store, record);
	return needs_visit(record, pack_need, p);
}

static int
slot_order(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct digest));
}

void
pack_report(struct packer *p, struct json *index)
{
	struct json *packed = json_set_new(index, "blobs", JSON_ARRAY),
	            *absent = json_set_new(index, "absent", JSON_ARRAY);
	struct slot *slots = p->blobs.slots;
	size_t n = 0;

	for (size_t i = 0; i < p->blobs.cap; i++)
		if (slots[i].used)
			slots[n++] = slots[i];
	if (n)
		qsort(slots, n, sizeof(*slots), slot_order);
	for (size_t i = 0; i < n; i++)
		json_push_text(
		    slots[i].value == PACKED ? packed : absent, digest_hex(slots[i].key).s);
	map_free(&p->blobs);
	if (absent->n)
		say("the bundle marks %zu blob%s as absent; \"b-admit pin\" keeps a run's from "
		    "being trimmed",
		    absent->n, plural((int64_t)absent->n));
	warn_finally(&p->warnings, p->inputs);
}
