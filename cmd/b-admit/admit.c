/* Finding the directory that a record names. */
#include "cmd/b-admit/admit.h"

#include <errno.h>
#include <fcntl.h>

#include "common/base/dir.h"

static bool
within_private(const struct admit *a, int top)
{
	AUTO_CLOSE int dir = openat(top, ".", O_PATH | O_CLOEXEC);
	struct stat st, below = { 0 };

	for (; fstat(dir, &st) == 0 && !same_file(&st, &below); below = st) {
		for (size_t i = 0; i < a->private_count; i++)
			if (same_file(&st, &a->private[i]))
				return true;

		int parent = openat(dir, "..", O_PATH | O_CLOEXEC);
		close_fd(&dir);
		dir = parent;
	}
	return false;
}

bool
admit_work(void *admit, struct record *r)
{
	const struct admit *a = admit;
	const char *workspace = json_to_name(r->arena, json_at(r->json, "context.workspace"));
	const char *dir = json_to_name(r->arena, json_at(r->json, "request.dir"));
	const char *path = dir ? arena_printf(r->arena, "%s/%s", workspace, dir) : workspace;
	AUTO_CLOSE int root = open(workspace, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int top =
	    root < 0 ? -1 : open_beneath(root, dir ? dir : ".", O_RDONLY | O_DIRECTORY, 0);

	if (top < 0)
		return fail(STATUS_REFUSED, "can't admit %s: %s", path,
		    errno == ELOOP ? "it passes through a symbolic link; name the real folder"
		                   : strerror(errno));
	if (within_private(a, top))
		return fail(STATUS_REFUSED,
		    "can't admit %s: it is in the state directory, which holds the keys", path);

	struct budget budget;
	budget_read(json_at(r->json, "decision.grant.admit"), &budget);

	struct json *inputs = admit_directory(a, r->arena, &budget, top, path);
	if (!inputs)
		return error_status() == STATUS_FAILED
		    ? false
		    : fail_wrap(error_status(), "can't admit %s", path);
	json_set(r->json, "inputs", inputs);
	return true;
}
