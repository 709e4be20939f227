#include "common/store/budget.h"

#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/path.h"

const struct budget default_budget = {
	.files = 2000000,
	.bytes = 64 * GiB,
	.file_size = 64 * GiB,
	.depth = 256,
	.path = PATH_MAX - 1,
};

static const char *const *
read_globs(const struct json *list)
{
	if (json_count(list) == 0)
		return NULL;

	const char **globs = arena_alloc(list->arena, list->n + 1, sizeof(*globs));
	for (size_t i = 0; i < list->n; i++)
		globs[i] = json_to_name(list->arena, json_item(list, i));
	return globs;
}

void
budget_read(const struct json *admit, struct budget *b)
{
	*b = (struct budget){
		.files = json_to_int(json_get(admit, "files"), default_budget.files),
		.bytes = json_to_int(json_get(admit, "bytes"), default_budget.bytes),
		.file_size = json_to_int(json_get(admit, "file_size"), default_budget.file_size),
		.depth = json_to_int(json_get(admit, "depth"), default_budget.depth),
		.path = json_to_int(json_get(admit, "path"), default_budget.path),
		.time_ms = json_to_int(json_get(admit, "time_ms"), 0),
		.exclude = read_globs(json_get(admit, "exclude")),
		.from_policy = true,
	};
	b->deadline = b->time_ms ? monotonic_ms() + b->time_ms : 0;
}

void
budget_lift(struct budget *b)
{
	b->files = b->bytes = b->file_size = b->depth = JSON_INT_MAX;
	b->path = PATH_MAX - 1;
	b->deadline = 0;
	b->from_policy = false;
}

static bool
over(const struct budget *b, const char *name, int64_t amount, const char *path)
{
	const char *unit = streq(name, "time") ? " ms" : "";

	if (!b->from_policy)
		return fail(STATUS_REFUSED, "over the %s budget of %" PRId64 "%s, at %.200s", name,
		    amount, unit, path);
	return fail(STATUS_REFUSED,
	    "over the %s budget of %" PRId64 "%s, at %.200s; "
	    "raise admit.%s in the policy, or use --exclude",
	    name, amount, unit, path, name);
}

bool
budget_spend(const struct budget *b, _Atomic int64_t *spent, int64_t size, const char *path)
{
	if (size > b->bytes || atomic_fetch_add(spent, size) > b->bytes - size)
		return over(b, "bytes", b->bytes, path);
	return size <= b->file_size || over(b, "file_size", b->file_size, path);
}

bool
budget_admit(const struct budget *b, struct spending *spent, const char *path, int64_t size)
{
	int64_t depth = 1, length = 0;

	for (; path[length]; length++)
		depth += path[length] == '/';
	if (depth > b->depth)
		return over(b, "depth", b->depth, path);
	if (length > b->path)
		return over(b, "path", b->path, path);
	if (++spent->files > b->files)
		return over(b, "files", b->files, path);
	return budget_spend(b, &spent->bytes, size, path);
}

bool
budget_in_time(const struct budget *b, const char *path)
{
	return !b->deadline || monotonic_ms() <= b->deadline || over(b, "time", b->time_ms, path);
}

bool
budget_excludes(const struct budget *b, const char *path)
{
	for (const char *const *glob = b->exclude; glob && *glob; glob++)
		if (glob_covers(*glob, path))
			return true;
	return false;
}
