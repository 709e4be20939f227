#include <fcntl.h>
#include <sys/stat.h>

#include "cmd/b-cell/runner.h"

bool
workspace_open(const struct runner *runner, const struct record *r, struct workspace *w)
{
	*w = (struct workspace){ .reader = { { -1, -1 } } };
	w->is_copy =
	    runner->no_overlay || streq(json_text_at(r->json, "decision.grant.cell.layer"), "copy");
	return summary_read(json_get(r->json, "inputs"), &w->inputs) &&
	    snapshot_find(&runner->snapshots, &w->inputs, &w->snapshot) &&
	    snapshot_open(&runner->snapshots, &w->snapshot, &w->reader);
}

static bool
make_copy(const struct runner *runner, struct workspace *w)
{
	AUTO_MANIFEST struct manifest inputs = { 0 };

	return manifest_load(&runner->store, &w->inputs, &inputs) &&
	    layer_write(w->upper, &inputs, NULL, snapshot_fill, &w->reader);
}

bool
workspace_prepare(
    const struct runner *runner, const struct cell *c, struct workspace *w, struct json *order)
{
	struct json *layers = json_set_new(order, "layers", JSON_ARRAY);
	struct stat top;

	w->upper = c->upper;
	w->scratch = c->scratch.fd;
	if (w->is_copy)
		return make_copy(runner, w);
	for (size_t i = 0; i < w->snapshot.n; i++)
		json_push_text(layers, w->snapshot.layers[i].s);
	/* The top of an overlay shows the upper directory's time, so that must be the snapshot's.
	 */
	return (fstat(w->reader.layers[0], &top) == 0 &&
	           futimens(w->upper, (struct timespec[]){ top.st_mtim, top.st_mtim }) == 0) ||
	    fail_errno("can't date the writable layer");
}
