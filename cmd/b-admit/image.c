#include "cmd/b-admit/image.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <unistd.h>

#include "cmd/b-admit/archive.h"
#include "cmd/b-admit/memory.h"
#include "cmd/b-admit/progress.h"
#include "common/base/dir.h"

/* A folder of an image that is being copied. */
struct folder {
	const char *path, *dir; /* root.workspace, and the request's folder of that */
	struct budget budget;
	struct snapshot_reader reader; /* whose top is the folder */
};

/* A path that names nothing may be a shorter one, a colon, and a tag. */
static void
split_tag(struct arena *arena, struct packed *p)
{
	if (access(p->path, F_OK) == 0)
		return;
	for (const char *colon = p->path; (colon = strchr(colon + 1, ':'));) {
		const char *path = arena_str(arena, bytes(p->path, (size_t)(colon - p->path)));

		if (access(path, F_OK) == 0) {
			p->path = path;
			p->tag = colon + 1;
			return;
		}
	}
}

struct json *
admit_image(const struct admit *a, const struct record *r)
{
	const char *name = json_to_name(r->arena, json_at(r->json, "decision.grant.root.image"));
	struct packed p = {
		.path = name, .is_image = true, .admit = json_at(r->json, "decision.grant.admit")
	};

	split_tag(r->arena, &p);

	struct json *image = packed_admit(a, r->arena, &p);
	if (!image && error_status() != STATUS_FAILED)
		error_wrap(error_status(), "can't admit the image %s", name);
	return image;
}

/* The policy's path may pass through the image's links. The request's folder may not. */
static int
open_folder(const struct admit *a, const struct json *image, const struct folder *f)
{
	AUTO_READER struct snapshot_reader whole = { { -1, -1 } };
	struct snapshot snapshot;
	struct summary sum;

	if (!summary_read(image, &sum) || !snapshot_find(&a->snapshots, &sum, &snapshot) ||
	    !snapshot_open(&a->snapshots, &snapshot, &whole))
		return -1;
	if (snapshot.n != 1) {
		error_set(
		    STATUS_ERROR, "its snapshot was just replaced; propose the request again");
		return -1;
	}

	AUTO_CLOSE int base =
	    open_resolved(whole.layers[0], f->path, O_PATH | O_DIRECTORY, 0, RESOLVE_IN_ROOT);
	int top = base < 0 ? -1 : open_beneath(base, f->dir, O_RDONLY | O_DIRECTORY, 0);
	if (top < 0)
		error_set(STATUS_REFUSED, "%s",
		    errno == ELOOP ? "it passes through a symbolic link; name the real folder"
		                   : strerror(errno));
	return top;
}

static bool
fill(void *folder, struct entry *e, int layer)
{
	struct folder *f = folder;

	progress_add(1, e->size);
	return budget_in_time(&f->budget, e->path) && entry_hash(f->reader.layers[0], e) &&
	    snapshot_fill(&f->reader, e, layer);
}

static bool
copy_folder(
    const struct admit *a, struct folder *f, const struct scratch *scratch, struct json *inputs)
{
	AUTO_MANIFEST struct manifest tree = { 0 };
	AUTO_CLOSE int layer = layer_new(scratch->fd, "layer");
	struct summary sum;

	if (layer < 0 ||
	    !tree_walk(f->reader.layers[0], &(struct walk){ .budget = f->budget }, &tree))
		return false;
	manifest_drop_omitted(&tree);
	manifest_sort(&tree);
	progress_phase("copying", 0);
	return layer_write(layer, &tree, NULL, fill, f) &&
	    layer_keep(a, scratch, "layer", &tree, &sum) && inputs_describe(a, &sum, &tree, inputs);
}

static struct json *
admit_folder(const struct admit *a, struct arena *arena, const struct json *image, struct folder *f)
{
	struct json *inputs = json_new(arena, JSON_OBJECT);
	AUTO_CLOSE int top = open_folder(a, image, f);
	struct scratch scratch = { .fd = -1 };

	f->reader = (struct snapshot_reader){ { top, -1 } };

	bool ok =
	    top >= 0 && scratch_new(a->store.tmp, &scratch) && copy_folder(a, f, &scratch, inputs);
	scratch_drop(a->store.tmp, &scratch);
	return ok ? inputs : NULL;
}

/* An image's snapshot never changes, so this is all that the copy depends on. */
static const char *
memory_key(const struct record *r, const struct json *image, const struct folder *f)
{
	struct json *key = json_new(r->arena, JSON_ARRAY);

	json_push(key, json_get(image, "root"));
	json_push(key, json_get(image, "times"));
	json_push_text(key, f->path);
	json_push_text(key, f->dir);
	json_push(key, json_at(r->json, "decision.grant.admit"));
	return arena_str(r->arena, str(digest_hex(digest_of_json(key)).s));
}

struct json *
admit_image_folder(const struct admit *a, const struct record *r, const struct json *image)
{
	const char *dir = json_to_name(r->arena, json_at(r->json, "request.dir"));
	struct folder f = {
		.path = json_to_name(r->arena, json_at(r->json, "decision.grant.root.workspace")),
		.dir = dir ? dir : ".",
	};
	struct memory memory;

	budget_read(json_at(r->json, "decision.grant.admit"), &f.budget);
	memory_load(a, r->arena, memory_key(r, image, &f), &memory);
	if (section_stored(a, memory.inputs))
		return memory.inputs;
	memory.inputs = admit_folder(a, r->arena, image, &f);
	if (memory.inputs)
		memory_save(a, r->arena, &memory);
	else if (error_status() != STATUS_FAILED)
		error_wrap(error_status(), "can't admit %s%s%s of the image", f.path,
		    dir ? "/" : "", dir ? dir : "");
	return memory.inputs;
}
