#include "common/store/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/dir.h"
#include "common/base/error.h"
#include "common/store/usage.h"
#include "common/store/walk.h"

enum {
	NOTE_SIZE = 128
};

bool
snapshots_open(struct snapshots *s, const struct store *store)
{
	s->store = store;
	umask(022);
	return boot_id(s->boot) && (s->layers = state_dir(&store->state, "store/layers")) >= 0 &&
	    (s->trees = state_dir(&store->state, "store/trees")) >= 0;
}

struct note_name
note_name(const struct summary *sum)
{
	struct note_name name;

	snprintf(
	    name.s, sizeof(name.s), "%s-%s", digest_hex(sum->root).s, digest_hex(sum->times).s);
	return name;
}

bool
note_read(const struct snapshots *s, const char *name, struct snapshot *found, bool *this_boot)
{
	char note[NOTE_SIZE], boot[BOOT_ID_SIZE] = "";
	int fields = 0;

	if (store_get_note(s->trees, name, note, sizeof(note)))
		fields =
		    sscanf(note, "%36s %32s %32s", boot, found->layers[0].s, found->layers[1].s);
	found->n = fields > 1 ? (size_t)fields - 1 : 0;
	for (size_t i = 0; i < found->n; i++)
		if (faccessat(s->layers, found->layers[i].s, F_OK, 0) < 0)
			found->n = 0;
	*this_boot = streq(boot, s->boot);
	return found->n > 0;
}

static bool
note_write(const struct snapshots *s, const struct summary *sum, const struct snapshot *snap)
{
	char note[NOTE_SIZE];

	snprintf(note, sizeof(note), "%s %s %s", s->boot, snap->layers[0].s,
	    snap->n > 1 ? snap->layers[1].s : "");
	return store_put_note(s->store, s->trees, note_name(sum).s, note);
}

static bool
gone(void)
{
	return fail(STATUS_ERROR,
	    "the snapshot of the inputs is gone from the store; propose the request again");
}

bool
snapshot_find(const struct snapshots *s, const struct summary *sum, struct snapshot *found)
{
	struct note_name name = note_name(sum);
	bool this_boot;

	if (!note_read(s, name.s, found, &this_boot))
		return gone();
	if (this_boot)
		utimensat(s->trees, name.s, NULL, AT_SYMLINK_NOFOLLOW);
	else if (snapshot_recheck(s, sum, found))
		note_write(s, sum, found); /* failing that, it is checked again next time */
	else
		return fail(STATUS_ERROR,
		    "the snapshot of the inputs did not survive a restart; "
		    "propose the request again");
	return true;
}

/* A full copy is reckoned from its summary, which saves walking it. */
bool
snapshot_publish(const struct snapshots *s, const struct summary *sum, const struct snapshot *snap)
{
	tally_add(s->store,
	    snap->n > 1 ? disk_usage(s->layers, snap->layers[0].s)
	                : sum->bytes + (sum->files + 1) * TALLY_UNIT);
	return note_write(s, sum, snap);
}

/* A layer is renamed, under its lock, before it is removed. So one with its name is whole. */
bool
snapshot_open(const struct snapshots *s, const struct snapshot *snap, struct snapshot_reader *r)
{
	*r = (struct snapshot_reader){ { -1, -1 } };
	for (size_t i = 0; i < snap->n; i++) {
		const char *name = snap->layers[i].s;

		r->layers[i] = openat(s->layers, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (r->layers[i] < 0 || flock(r->layers[i], LOCK_SH) < 0 ||
		    faccessat(s->layers, name, F_OK, 0) < 0)
			return errno == ENOENT ? gone() : fail_errno("can't open the snapshot");
	}
	return true;
}

void
snapshot_close(struct snapshot_reader *r)
{
	close_fd(&r->layers[0]);
	close_fd(&r->layers[1]);
}

int
snapshot_layer_of(const struct snapshot_reader *r, const char *path)
{
	struct stat st;

	return r->layers[r->layers[1] >= 0 &&
	    fstatat(r->layers[0], path, &st, AT_SYMLINK_NOFOLLOW) < 0];
}

static bool
copy_entry(int from, struct entry *e, int layer)
{
	char target[PATH_MAX];
	struct stat st;

	if (e->type == ENTRY_LINK)
		return (entry_read_link(from, e->path, target) ||
		           fail_errno("snapshot: %s", e->path)) &&
		    layer_put_link(layer, e, target);

	AUTO_CLOSE int in = entry_open(from, e->path, &st);
	return (in >= 0 || fail_errno("snapshot: %s", e->path)) && layer_put_file(layer, e, in);
}

bool
snapshot_fill(void *reader, struct entry *e, int layer)
{
	struct digest wanted = e->sha256;

	return copy_entry(snapshot_layer_of(reader, e->path), e, layer) &&
	    (digest_eq(wanted, e->sha256) ||
	        fail(STATUS_FORGED, "snapshot: %s does not match its digest", e->path));
}
