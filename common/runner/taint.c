/* What admitted files bring is stored in the domain before the workload can read any of them. */
#include <errno.h>
#include <unistd.h>

#include "common/authority/request.h"
#include "common/base/path.h"
#include "common/runner/runner.h"
#include "common/secret/known.h"
#include "common/store/walk.h"

enum {
	HOPS_MOST = 8
};

/* Through links, as from .env to env/dev, while they stay in the snapshot. */
static int
open_file(const struct snapshot_reader *reader, struct arena *arena, const char *path)
{
	char target[PATH_MAX];
	struct stat st;

	for (int i = 0; path && i < HOPS_MOST; i++) {
		int layer = snapshot_layer_of(reader, path);

		if (!entry_read_link(layer, path, target))
			return entry_open(layer, path, &st);
		path = *target == '/'
		    ? NULL
		    : path_clean(arena, arena_printf(arena, "%s/../%s", path, target));
	}
	return -1;
}

static bool
read_known(const struct snapshot_reader *reader, const struct json *secret, struct json *known)
{
	const struct json *paths = json_get(secret, "paths");
	AUTO_BUF struct buf text = { 0 };

	if (json_to_int(json_get(secret, "count"), 0) > (int64_t)json_count(paths))
		known_fill(known);
	for (size_t i = 0; i < json_count(paths); i++) {
		const char *path = json_to_name(known->arena, json_item(paths, i));
		AUTO_CLOSE int fd = open_file(reader, known->arena, path);
		ssize_t n =
		    fd < 0 ? -1 : read(fd, buf_room(&text, SECRET_FILE_READ), SECRET_FILE_READ);

		if (n < 0 && fd >= 0) /* a fixed tool's may be absent, or no file */
			return fail_errno("%s", path);
		if (n > 0)
			known_add_file(known, path, bytes(text.p, (size_t)n));
	}
	return true;
}

static bool
read_earlier(const struct snapshots *all, const struct json *steps, struct json *known)
{
	for (size_t i = 0; i < json_count(steps); i++) {
		AUTO_READER struct snapshot_reader reader = { { -1, -1 } };
		struct snapshot snapshot;
		struct summary sum;

		if (!summary_read(json_item(steps, i), &sum) ||
		    !snapshot_find(all, &sum, &snapshot) || !snapshot_open(all, &snapshot, &reader))
			return fail(STATUS_ERROR,
			    "the store no longer holds an earlier step's secret files, whose "
			    "values must be watched for; begin anew");
		if (!read_known(&reader, json_get(json_item(steps, i), "secret"), known))
			return false;
	}
	return true;
}

bool
taint_store(const struct runner *runner, const struct record *r, const struct workspace *w,
    struct permit *permit, struct json **known)
{
	struct journal *j = &permit->journal;
	const struct json *secret = json_at(r->json, "inputs.secret"),
	                  *earlier = json_at(r->json,
	                      json_at(r->json, "context.grade") ? "context.grade.secret"
	                                                        : "context.from.secret");
	termset labels = terms_read(&label_terms, json_at(r->json, "inputs.labels"));

	*known = (secret || earlier) && (j->fd >= 0 || json_at(r->json, "decision.grant.egress"))
	    ? known_new(r->arena)
	    : NULL;
	if (*known &&
	    (!read_known(&w->reader, secret, *known) ||
	        !read_earlier(&runner->snapshots, earlier, *known)))
		return false;
	if (j->fd < 0 || (!labels && !*known))
		return true;

	AUTO_CLOSE int domains = state_dir(&runner->store.state, "domains");
	if (domains < 0 || !journal_lock(j))
		return false;

	bool ok = (!*known || known_merge(domains, j->root, *known)) &&
	    journal_taint(j, json_text_at(r->json, "context.domain"), labels, "admitted files");
	journal_unlock(j);
	return ok;
}
