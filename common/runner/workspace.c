#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/dir.h"
#include "common/base/path.h"
#include "common/runner/runner.h"

bool
workspace_open(const struct runner *runner, const struct record *r, struct workspace *w)
{
	*w = (struct workspace){ .reader = { { -1, -1 } } };
	w->is_copy = streq(json_text_at(r->json, "decision.grant.cell.layer"), "copy");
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

void
workspace_order(const struct workspace *w, struct json *order)
{
	struct json *layers = json_set_new(order, "layers", JSON_ARRAY);

	for (size_t i = 0; !w->is_copy && i < w->snapshot.n; i++)
		json_push_text(layers, w->snapshot.layers[i].s);
}

bool
workspace_prepare(const struct runner *runner, const struct cell *c, struct workspace *w)
{
	w->upper = c->upper;
	w->scratch = c->scratch.fd;
	return w->is_copy ? make_copy(runner, w) : layer_date_as(w->upper, w->reader.layers[0]);
}

static bool
is_in_snapshot(const struct workspace *w, const char *path)
{
	struct stat st;

	return fstatat(snapshot_layer_of(&w->reader, path), path, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISDIR(st.st_mode);
}

void
workspace_forget_mount_points(const struct workspace *w, const struct plan *plan)
{
	const char *top = NULL, *name;

	for (const struct plan_step *s = plan->steps; s < plan->steps + plan->n; s++) {
		top = s->kind == PLAN_WORKSPACE || s->kind == PLAN_FIXED_WORKSPACE ? s->path : top;
		if (s->kind != PLAN_CACHE || !top || !path_within(s->path, top) ||
		    streq(s->path, top))
			continue;
		for (char *path = arena_str(plan->arena, str(s->path + strlen(top) + 1));
		     !is_in_snapshot(w, path); path[name - path - 1] = '\0') {
			AUTO_CLOSE int parent = open_parent(w->upper, path, &name);

			if (parent < 0 || unlinkat(parent, name, AT_REMOVEDIR) < 0 || name == path)
				break;
		}
	}
}
