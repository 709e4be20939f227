/* Manifests in memory. */
#include "common/store/manifest.h"

#include <stdlib.h>

struct entry *
manifest_add(struct manifest *m, const struct entry *e)
{
	if (m->n == m->cap) {
		m->cap = m->cap ? m->cap + m->cap / 2 : 64;
		m->entries = must_realloc(m->entries, m->cap, sizeof(*e));
	}

	struct entry *copy = &m->entries[m->n++];
	*copy = *e;
	copy->path = arena_str(&m->paths, str(e->path));
	return copy;
}

static int
entry_order(const void *a, const void *b)
{
	return strcmp(((const struct entry *)a)->path, ((const struct entry *)b)->path);
}

void
manifest_sort(struct manifest *m)
{
	if (m->n)
		qsort(m->entries, m->n, sizeof(*m->entries), entry_order);
}

void
manifest_drop_omitted(struct manifest *m)
{
	size_t kept = 0;

	for (size_t i = 0; i < m->n; i++)
		if (m->entries[i].type != ENTRY_OMITTED)
			m->entries[kept++] = m->entries[i];
	m->n = kept;
}

void
manifest_free(struct manifest *m)
{
	free(m->entries);
	arena_free(&m->paths);
	*m = (struct manifest){ 0 };
}

/* The index of the first entry that does not sort before `prefix` followed by `next`. */
static size_t
lower_bound(const struct manifest *m, struct str prefix, unsigned char next)
{
	size_t low = 0, high = m->n;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const char *path = m->entries[middle].path;
		int order = strncmp(path, prefix.p, prefix.n);

		if (order < 0 || (order == 0 && (unsigned char)path[prefix.n] < next))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct entry *
manifest_find(const struct manifest *m, struct str path)
{
	size_t i = lower_bound(m, path, '\0');

	return i < m->n && str_eq(str(m->entries[i].path), path) ? &m->entries[i] : NULL;
}

struct entry *
manifest_parent(const struct manifest *m, const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? manifest_find(m, bytes(path, (size_t)(slash - path))) : NULL;
}

size_t
manifest_beneath(const struct manifest *m, const char *dir, size_t *end)
{
	*end = lower_bound(m, str(dir), '/' + 1);
	return lower_bound(m, str(dir), '/');
}

static void
join(const struct manifest *tree, const struct manifest *changes, bool deletions,
    struct manifest *result)
{
	result->mtime = changes->mtime;
	for (size_t t = 0, c = 0; t < tree->n || c < changes->n;) {
		int order = t == tree->n ? 1
		    : c == changes->n    ? -1
		                         : entry_order(&tree->entries[t], &changes->entries[c]);
		const struct entry *e = order < 0 ? &tree->entries[t] : &changes->entries[c];

		if (deletions || e->type != ENTRY_DELETED)
			manifest_add(result, e);
		t += order <= 0;
		c += order >= 0;
	}
}

void
manifest_apply(const struct manifest *tree, const struct manifest *changes, struct manifest *result)
{
	join(tree, changes, false, result);
}

void
manifest_merge(const struct manifest *first, const struct manifest *then, struct manifest *result)
{
	join(first, then, true, result);
}
