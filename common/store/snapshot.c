#include "common/store/snapshot.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/dir.h"
#include "common/base/error.h"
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

/* A note in trees/ is named for the manifest's two digests, and says "BOOT LAYER [LAYER]". */
struct note_name {
	char s[2 * sizeof(struct hex)];
};

static struct note_name
note_name(const struct summary *sum)
{
	struct note_name name;

	snprintf(
	    name.s, sizeof(name.s), "%s-%s", digest_hex(sum->root).s, digest_hex(sum->times).s);
	return name;
}

bool
snapshot_find(const struct snapshots *s, const struct summary *sum, struct snapshot *found)
{
	char note[NOTE_SIZE], boot[BOOT_ID_SIZE];
	int fields = 0;

	if (store_get_note(s->trees, note_name(sum).s, note, sizeof(note)))
		fields =
		    sscanf(note, "%36s %32s %32s", boot, found->layers[0].s, found->layers[1].s);
	found->n = fields > 1 && streq(boot, s->boot) ? (size_t)fields - 1 : 0;
	for (size_t i = 0; i < found->n; i++)
		if (faccessat(s->layers, found->layers[i].s, F_OK, 0) < 0)
			found->n = 0;
	return found->n > 0 ||
	    fail(STATUS_ERROR,
	        "the snapshot of the inputs is gone from the store; "
	        "propose the request again");
}

bool
snapshot_publish(const struct snapshots *s, const struct summary *sum, const struct snapshot *snap)
{
	char note[NOTE_SIZE];

	snprintf(note, sizeof(note), "%s %s %s", s->boot, snap->layers[0].s,
	    snap->n > 1 ? snap->layers[1].s : "");
	return store_put_note(s->store, s->trees, note_name(sum).s, note);
}

bool
snapshot_open(const struct snapshots *s, const struct snapshot *snap, struct snapshot_reader *r)
{
	*r = (struct snapshot_reader){ { -1, -1 } };
	for (size_t i = 0; i < snap->n; i++)
		if ((r->layers[i] = openat(
		         s->layers, snap->layers[i].s, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
			return fail_errno("can't open the snapshot");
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
