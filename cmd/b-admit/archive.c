/*
 * From an archive to a snapshot. The manifest is made here, from the files that b-unpack left, so
 * it is true of the layer whatever the archive did to b-unpack.
 */
#include "cmd/b-admit/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "cmd/b-admit/memory.h"
#include "cmd/b-admit/progress.h"
#include "common/base/clock.h"
#include "common/base/dir.h"
#include "common/base/parallel.h"
#include "common/base/signals.h"
#include "common/store/owner.h"

enum {
	ENTRIES_PER_THREAD = 16
};

static const char unpacked[] = "out/tree";

struct adoption {
	int top;
	const struct budget *budget;
	struct manifest *tree;
};

bool
section_stored(const struct admit *a, const struct json *section)
{
	struct snapshot snapshot;
	struct summary sum;

	return summary_read(section, &sum) && snapshot_find(&a->snapshots, &sum, &snapshot) &&
	    faccessat(a->store.blobs, digest_hex(sum.root).s, F_OK, 0) == 0 &&
	    faccessat(a->store.blobs, digest_hex(sum.times).s, F_OK, 0) == 0;
}

bool
layer_keep(const struct admit *a, const struct scratch *scratch, const char *path,
    const struct manifest *tree, struct summary *sum)
{
	struct snapshot made = { { scratch->name }, 1 }, found;

	if (!manifest_store(&a->store, tree, sum))
		return false;
	if (snapshot_find(&a->snapshots, sum, &found) && found.n == 1)
		return true;
	if (renameat(scratch->fd, path, a->snapshots.layers, scratch->name.s) < 0)
		return fail_errno("can't move the snapshot into the store");
	return snapshot_publish(&a->snapshots, sum, &made);
}

/* b-unpack leaves a FIFO in the place of each special file. */
static bool
remove_omitted(int top, const struct manifest *tree)
{
	for (const struct entry *e = tree->entries; e != tree->entries + tree->n; e++) {
		if (e->type != ENTRY_OMITTED)
			continue;

		const struct entry *parent = manifest_parent(tree, e->path);
		struct timespec mtime = parent ? parent->mtime : tree->mtime;
		if (unlinkat(top, e->path, 0) < 0 ||
		    utimensat(top, parent ? parent->path : ".", (struct timespec[]){ mtime, mtime },
		        0) < 0)
			return fail_errno("can't leave out %s", e->path);
	}
	return true;
}

static bool
adopt_entry(void *context, size_t i)
{
	const struct adoption *job = context;
	struct entry *e = &job->tree->entries[i];

	if (signal_caught())
		return fail(STATUS_FAILED, "cancelled: never started");
	if (!budget_in_time(job->budget, e->path) ||
	    (entry_has_content(e) && !entry_hash(job->top, e)))
		return false;
	progress_add(1, e->size);
	return give_to_workload(job->top, e->path) || fail_errno("can't hand over %s", e->path);
}

static bool
adopt(int scratch, const struct budget *budget, struct manifest *tree, struct json *section)
{
	AUTO_CLOSE int top = open_beneath(scratch, unpacked, O_RDONLY | O_DIRECTORY, 0);
	struct adoption job = { top, budget, tree };
	struct walk how = { .budget = *budget };

	/* Whatever is there gets listed. Links may have led entries deeper than their names go. */
	how.budget.exclude = NULL;
	if (top < 0 || !give_to_workload(top, ""))
		return fail_errno("can't open what b-unpack made");
	if (!tree_walk(top, &how, tree))
		return false;
	manifest_sort(tree);
	inputs_note_omitted(tree, section);
	if (!remove_omitted(top, tree))
		return false;
	manifest_drop_omitted(tree);
	progress_phase("hashing", 0);
	return parallel_for(tree->n, ENTRIES_PER_THREAD, adopt_entry, &job);
}

static struct json *
build(const struct admit *a, struct arena *arena, const struct packed *p,
    const struct budget *budget, int source, const struct scratch *scratch)
{
	struct json *said = unpacker_run(arena, p, budget, source, scratch->fd);
	struct json *section = p->is_image ? said : json_new(arena, JSON_OBJECT);
	AUTO_MANIFEST struct manifest tree = { 0 };
	struct summary sum;

	if (!said || !adopt(scratch->fd, budget, &tree, section) ||
	    !layer_keep(a, scratch, unpacked, &tree, &sum))
		return NULL;
	if (p->is_image) {
		summary_write(section, &sum);
		return section;
	}
	json_set(section, "archive", said);
	return inputs_describe(a, &sum, &tree, section) ? section : NULL;
}

/*
 * Not within the same clock tick, nor through a mapping that is writable already. A read lease is
 * granted only if nobody has the file open for writing; where we may not ask for one, a flush
 * makes mappings fault again.
 */
bool
file_settled(int fd, const struct stat *st)
{
	if (changed_just_now(st->st_ctim))
		return false;
	if (fcntl(fd, F_SETLEASE, F_RDLCK) == 0)
		return fcntl(fd, F_SETLEASE, F_UNLCK) == 0;
	return errno != EAGAIN && (fdatasync(fd) == 0 || errno == EROFS || errno == EINVAL);
}

/* A directory that is no layout may be any size, so it is left for b-unpack to refuse. */
static bool
list_source(int source, const struct stat *st, struct manifest *files)
{
	entry_from_stat(manifest_add(files, &(struct entry){ .path = "." }), st);
	return !S_ISDIR(st->st_mode) ||
	    (faccessat(source, "oci-layout", F_OK, 0) == 0 &&
	        tree_walk(source, &(struct walk){ .budget = default_budget }, files));
}

/* Would stat(2) show any change to the source from now on? */
static bool
source_settled(int source, const struct stat *top, const struct manifest *files)
{
	signal(SIGIO, SIG_IGN); /* how the kernel would ask for a lease back */
	if (!S_ISDIR(top->st_mode))
		return S_ISREG(top->st_mode) && file_settled(source, top);
	for (const struct entry *e = files->entries; e != files->entries + files->n; e++) {
		struct stat st;
		AUTO_CLOSE int fd = entry_is_file(e) ? entry_open(source, e->path, &st) : -1;

		if (fd < 0 ? changed_just_now(e->seen.ctime) : !file_settled(fd, &st))
			return false;
	}
	return true;
}

/* No directory's path starts as this does. */
static const char *
memory_key(struct arena *arena, const struct packed *p)
{
	AUTO_BUF struct buf flags = { 0 };

	json_write(&flags, unpacker_flags(arena, p));
	return arena_printf(arena, "%s%s", buf_cstr(&flags), p->path);
}

struct json *
packed_admit(const struct admit *a, struct arena *arena, const struct packed *p)
{
	AUTO_CLOSE int source = open(p->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	AUTO_MANIFEST struct manifest files = { 0 };
	struct scratch scratch;
	struct budget budget;
	struct memory memory;
	struct stat st;

	if (source < 0 || fstat(source, &st) < 0) {
		error_set(STATUS_REFUSED, "%s", strerror(errno));
		return NULL;
	}
	budget_read(p->admit, &budget);
	budget.from_policy = !p->is_image;
	memory_load(a, arena, memory_key(arena, p), &memory);

	bool listed = list_source(source, &st, &files);
	struct digest fingerprint = fingerprint_of(&files);
	if (listed && digest_eq(fingerprint, memory.fingerprint) &&
	    section_stored(a, memory.inputs))
		return memory.inputs;

	progress_phase("unpacking", S_ISREG(st.st_mode) ? st.st_size : 0);
	memory.fingerprint =
	    listed && source_settled(source, &st, &files) ? fingerprint : (struct digest){ 0 };
	memory.inputs = scratch_new(a->store.tmp, &scratch)
	    ? build(a, arena, p, &budget, source, &scratch)
	    : NULL;
	scratch_drop(a->store.tmp, &scratch);
	if (memory.inputs)
		memory_save(a, arena, &memory);
	return memory.inputs;
}

struct json *
admit_archive(const struct admit *a, const struct record *r, const char *path)
{
	struct packed p = {
		.path = path,
		.folder = json_to_name(r->arena, json_at(r->json, "request.dir")),
		.admit = json_at(r->json, "decision.grant.admit"),
	};

	return packed_admit(a, r->arena, &p);
}
