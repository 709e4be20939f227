/*
 * export.private: one file that the command writes, and of which the record has only a salted
 * digest. It is taken out of the layer before the outputs are hashed.
 */
#include <fcntl.h>
#include <unistd.h>

#include "common/base/dir.h"
#include "common/runner/runner.h"
#include "common/store/walk.h"

enum {
	PRIVATE_MAX = 4 * KiB
};

const char *
private_path(const struct record *r)
{
	return json_to_name(r->arena, json_at(r->json, "decision.grant.export.private"));
}

bool
private_check(const struct record *r, const struct workspace *w)
{
	const char *path = private_path(r),
	           *before = json_to_name(r->arena, json_at(r->json, "context.replay.private"));
	struct stat st;

	if (before && !streq(path, before))
		return fail(STATUS_REFUSED,
		    "the original kept %s private; replay it with --private, and the same path",
		    before);
	return !path ||
	    fstatat(snapshot_layer_of(&w->reader, path), path, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
	    S_ISCHR(st.st_mode) /* a whiteout */ ||
	    fail(STATUS_REFUSED,
	        "the private output %s is among the inputs, whose digest is public; remove it, or "
	        "--exclude it",
	        path);
}

static bool
take_out(int upper, const char *path, struct buf *content)
{
	const char *name;
	struct stat st;
	AUTO_CLOSE int parent = open_parent(upper, path, &name),
	               fd = parent < 0 ? -1 : entry_open(parent, name, &st);

	return fd >= 0 && st.st_nlink == 1 && st.st_size <= PRIVATE_MAX &&
	    read_rest(fd, SALT_SIZE + PRIVATE_MAX, content) && unlinkat(parent, name, 0) == 0;
}

bool
private_take(struct run *run, struct unsynced *unsynced)
{
	const char *path = private_path(run->record);
	AUTO_WIPE struct buf salted = { 0 };
	struct digest d;

	random_fill(buf_room(&salted, SALT_SIZE), SALT_SIZE);
	salted.n = SALT_SIZE;
	if ((run->lacks_private = !take_out(run->workspace.upper, path, &salted)))
		return true;
	if (!blob_put_private(&run->runner->store, buf_str(&salted), &d))
		return false;

	struct json *section = json_set_new(run->section, "private", JSON_OBJECT);
	json_set_text(section, "path", path);
	json_set_digest(section, "sha256", d);
	json_set_bool(section, "salted", true);
	unsynced_add(unsynced, d);
	return true;
}
