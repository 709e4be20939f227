/* One entry of an archive: its name, whether it is wanted, what it costs, and its content. */
#include <archive_entry.h>
#include <unistd.h>

#include "cmd/b-unpack/unpack.h"
#include "common/base/path.h"

/* As tar(1) does, take an absolute name as relative. */
static const char *
clean_name(struct arena *arena, const char *name)
{
	if (!name)
		error_set(STATUS_REFUSED, "an entry's name is not in the encoding that it claims");
	else if (path_has_part(name, ".."))
		error_set(STATUS_REFUSED, "%.200s: a name in an archive may not hold \"..\"", name);
	else
		return path_clean(arena, name + strspn(name, "/"));
	return NULL;
}

/* Where in the tree a name belongs, or NULL if it is left out. */
static const char *
wanted_at(const struct tree *t, const char *name)
{
	if (t->folder && !path_within(name, t->folder))
		return NULL;
	if (t->folder)
		name = streq(name, t->folder) ? "." : name + strlen(t->folder) + 1;
	return streq(name, ".") || !budget_excludes(t->budget, name) ? name : NULL;
}

/* What is left out must still be decompressed, so it has a budget too, though a loose one. */
static bool
count_skipped(struct tree *t, const char *name, int64_t size)
{
	struct budget loose = default_budget;

	if (t->budget->files > loose.files)
		loose.files = t->budget->files;
	if (t->budget->bytes > loose.bytes)
		loose.bytes = loose.file_size = t->budget->bytes;
	loose.depth = loose.path = INT64_MAX;
	return budget_admit(&loose, &t->skipped, name, size);
}

static bool
count(struct tree *t, const char *name, const char *path, int64_t size)
{
	if (size < 0)
		return fail(STATUS_REFUSED, "%.200s: its size is negative", name);
	if (!path || (streq(path, ".") && size == 0))
		return count_skipped(t, name, size);
	return budget_admit(t->budget, &t->spent, path, size);
}

bool
entry_count(struct tree *t, struct archive_entry *e)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *name = clean_name(&arena, archive_entry_pathname(e));

	return name && count(t, name, wanted_at(t, name), archive_entry_size(e));
}

static bool
all_zero(const char *p, size_t n)
{
	return n == 0 || (*p == 0 && memcmp(p, p + 1, n - 1) == 0);
}

/* Zeros become holes, so that the usual bomb takes no disk space before it is refused. */
static bool
write_file(const struct spot *s, struct archive *a, struct archive_entry *e)
{
	AUTO_CLOSE int out = spot_make_file(s, archive_entry_perm(e) & S_IXUSR);
	int64_t size = archive_entry_size(e), written = 0;
	const void *block;
	la_int64_t offset;
	size_t n;

	if (out < 0)
		return false;
	for (int r; (r = archive_read_data_block(a, &block, &n, &offset)) != ARCHIVE_EOF;) {
		if (r != ARCHIVE_OK)
			return damaged(a);
		if (offset < 0 || offset > size - (int64_t)n)
			return fail(
			    STATUS_REFUSED, "%.200s: it is bigger than its header says", s->path);
		if (all_zero(block, n))
			continue;
		if (!pwrite_all(out, bytes(block, n), offset))
			return cant_unpack(s->path);
		written = offset + (int64_t)n;
	}
	return written == size || ftruncate(out, size) == 0 || cant_unpack(s->path);
}

static bool
write_hard_link(struct tree *t, const struct spot *s, const char *link)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *name = clean_name(&arena, link), *target = name ? wanted_at(t, name) : NULL;

	if (name && !target)
		return fail(STATUS_REFUSED,
		    "%.200s: it is a hard link to %.200s, which is left out; "
		    "make the archive with tar --hard-dereference",
		    s->path, name);
	return name && spot_make_hard_link(t, s, target);
}

static struct timespec
mtime_of(struct archive_entry *e)
{
	return (struct timespec){ archive_entry_mtime(e), archive_entry_mtime_nsec(e) };
}

static bool
write_entry(struct tree *t, const struct spot *s, struct archive *a, struct archive_entry *e)
{
	if (archive_entry_hardlink(e))
		return write_hard_link(t, s, archive_entry_hardlink(e));

	mode_t type = archive_entry_filetype(e);
	bool made = type == AE_IFREG ? write_file(s, a, e)
	    : type == AE_IFDIR       ? spot_make_directory(s)
	    : type == AE_IFLNK       ? spot_make_symlink(s, archive_entry_symlink(e))
	                             : spot_make_fifo(s);
	return made && spot_date(s, mtime_of(e));
}

bool
entry_unpack(struct tree *t, struct archive *a, struct archive_entry *e)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_SPOT struct spot s = { .dir = -1 };
	const char *name = clean_name(&arena, archive_entry_pathname(e));
	const char *path = name ? wanted_at(t, name) : NULL;

	if (!name || !count(t, name, path, archive_entry_size(e)))
		return false;
	t->folder_found |= t->folder && path_within(name, t->folder);
	if (!path)
		return true;
	if (archive_entry_is_encrypted(e))
		return fail(STATUS_REFUSED, "%.200s: it is encrypted", name);
	if (is_whiteout(t, path))
		return whiteout_apply(t, path);
	if (streq(path, "."))
		return archive_entry_filetype(e) == AE_IFDIR
		    ? spot_date(
		          &(struct spot){ .path = ".", .name = ".", .dir = t->top }, mtime_of(e))
		    : fail(STATUS_REFUSED, "%.200s: it is not a folder", name);
	if (!spot_open(t, path, true, &s))
		return false;
	layer_note(t, &s);
	return write_entry(t, &s, a, e);
}
