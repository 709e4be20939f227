#include <fcntl.h>
#include <sys/stat.h>

#include "cmd/b-cell/runner.h"

bool
workspace_open(const struct runner *runner, const struct record *r, struct workspace *w)
{
	struct snapshot snapshot;

	*w = (struct workspace){ .reader = { { -1, -1 } }, .upper = -1 };
	if (!summary_read(json_get(r->json, "inputs"), &w->inputs) ||
	    !snapshot_find(&runner->snapshots, &w->inputs, &snapshot))
		return false;
	for (size_t i = 0; i < snapshot.n; i++)
		w->layers.lower[i] =
		    arena_printf(r->arena, "store/layers/%s", snapshot.layers[i].s);
	return snapshot_open(&runner->snapshots, &snapshot, &w->reader);
}

static bool
make_copy(const struct runner *runner, struct workspace *w)
{
	AUTO_MANIFEST struct manifest inputs = { 0 };

	return manifest_load(&runner->store, &w->inputs, &inputs) &&
	    layer_write(w->upper, &inputs, NULL, snapshot_fill, &w->reader);
}

/* The top of an overlay shows the upper directory's time, so that must be the snapshot's. */
static bool
make_overlay(const struct runner *runner, const struct workspace *w)
{
	AUTO_CLOSE int work = layer_new(runner->scratch.fd, "work");
	struct stat top;

	return work >= 0 &&
	    ((fstat(w->reader.layers[0], &top) == 0 &&
	         futimens(w->upper, (struct timespec[]){ top.st_mtim, top.st_mtim }) == 0) ||
	        fail_errno("can't date the writable layer"));
}

bool
workspace_prepare(const struct runner *runner, struct arena *arena, bool copy, struct workspace *w)
{
	const char *name = copy ? "copy" : "upper", *scratch = runner->scratch.name.s;

	close_fd(&w->upper);
	w->layers.upper = arena_printf(arena, "tmp/%s/%s", scratch, name);
	w->layers.work = copy ? NULL : arena_printf(arena, "tmp/%s/work", scratch);
	return (w->upper = layer_new(runner->scratch.fd, name)) >= 0 &&
	    (copy ? make_copy(runner, w) : make_overlay(runner, w));
}

void
workspace_close(struct workspace *w)
{
	snapshot_close(&w->reader);
	close_fd(&w->upper);
}
