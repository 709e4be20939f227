#include "common/store/walk.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/base/dir.h"
#include "common/base/error.h"
#include "common/base/parallel.h"
#include "common/base/signals.h"

/* Directories are listed in rounds of this many, on all cores, and the lists then joined. */
enum {
	ROUND = 256,
	DIRECTORIES_PER_THREAD = 8
};

struct job {
	struct entry *dir;
	struct buf found; /* each entry, then its path and a NUL */
};

struct walker {
	int top;
	const struct walk *how;
	struct spending spent;
	struct job jobs[ROUND];
};

void
entry_from_stat(struct entry *e, const struct stat *st)
{
	if (S_ISREG(st->st_mode))
		e->type = st->st_mode & S_IXUSR ? ENTRY_EXECUTABLE : ENTRY_FILE;
	else
		e->type = S_ISDIR(st->st_mode) ? ENTRY_DIRECTORY
		    : S_ISLNK(st->st_mode)     ? ENTRY_LINK
		                               : ENTRY_OMITTED;
	e->size = entry_has_content(e) ? st->st_size : 0;
	e->mtime = st->st_mtim;
	e->seen = (struct identity){ st->st_dev, st->st_ino, st->st_ctim };
}

static void
classify(const struct walk *how, int dir, const char *name, const struct stat *st, struct entry *e)
{
	mode_t needed = S_ISDIR(st->st_mode) ? S_IRWXU : S_ISREG(st->st_mode) ? S_IRUSR : 0;

	entry_from_stat(e, st);
	for (size_t i = 0; i < how->omit_count; i++)
		if (same_file(st, &how->omit[i]))
			*e = (struct entry){ .type = ENTRY_OMITTED };
	if (how->is_layer && e->type == ENTRY_OMITTED)
		e->type = ENTRY_DELETED; /* a whiteout; a FIFO or socket hides what was there too */
	if (how->is_layer && (st->st_mode & needed) != needed &&
	    fchmodat(dir, name, (st->st_mode & 0777) | needed, 0) < 0)
		e->type = ENTRY_OMITTED;
}

/* A directory that has gone, or is closed to us, is left out; any other trouble is an error. */
static bool
unlistable(struct entry *dir)
{
	bool expected = errno == ENOENT || errno == EACCES || errno == ENOTDIR || errno == ELOOP;

	dir->type = ENTRY_OMITTED;
	return (expected && !streq(dir->path, ".")) || fail_errno("can't list %s", dir->path);
}

static bool
list(void *context, size_t i)
{
	struct walker *w = context;
	const struct budget *budget = &w->how->budget;
	struct job *job = &w->jobs[i];
	struct entry *dir = job->dir;
	AUTO_BUF struct buf path = { 0 };
	int fd = open_beneath(w->top, dir->path, O_RDONLY | O_DIRECTORY, 0);
	AUTO_CLOSEDIR DIR *d = fd < 0 ? NULL : fdopendir(fd);
	char mark = 0;

	if (!d)
		return unlistable(dir);
	if (w->how->is_layer)
		dir->opaque = fgetxattr(fd, "user.overlay.opaque", &mark, 1) == 1 && mark == 'y';
	if (!streq(dir->path, "."))
		buf_printf(&path, "%s/", dir->path);

	size_t prefix = path.n;
	for (const char *name; (name = dir_next(d));) {
		struct entry e = { .type = ENTRY_OMITTED };
		struct stat st;

		path.n = prefix;
		buf_puts(&path, name);
		buf_putc(&path, '\0');
		if (budget_excludes(budget, path.p) ||
		    (w->how->skip && w->how->skip(w->how->context, path.p)))
			continue;
		if (fstatat(fd, name, &st, AT_SYMLINK_NOFOLLOW) == 0)
			classify(w->how, fd, name, &st, &e);
		else if (errno == ENOENT)
			continue;
		else if (errno != EACCES)
			return fail_errno("%s", path.p);
		if (!budget_admit(budget, &w->spent, path.p, e.size) ||
		    !budget_in_time(budget, path.p))
			return false;
		if (w->how->tell)
			w->how->tell(1, e.size);
		buf_put(&job->found, bytes(&e, sizeof(e)));
		buf_put(&job->found, buf_str(&path));
	}
	return errno == 0 || fail_errno("can't list %s", dir->path);
}

static bool
run_round(struct walker *w, size_t count, struct manifest *m)
{
	bool ok = parallel_for(count, DIRECTORIES_PER_THREAD, list, w);

	for (size_t i = 0; i < count; i++) {
		struct buf *found = &w->jobs[i].found;

		for (size_t at = 0; ok && at < found->n;) {
			struct entry e;

			memcpy(&e, found->p + at, sizeof(e));
			e.path = found->p + at + sizeof(e);
			at += sizeof(e) + strlen(e.path) + 1;
			manifest_add(m, &e);
		}
		buf_free(found);
	}
	/* What a cancelled workload wrote is still wanted. */
	return ok &&
	    (w->how->is_layer || !signal_caught() ||
	        fail(STATUS_FAILED, "cancelled: never started"));
}

bool
tree_walk(int top, const struct walk *how, struct manifest *m)
{
	struct entry top_entry = { .path = "." };
	struct walker w = { .top = top, .how = how, .jobs[0].dir = &top_entry };
	struct stat st;

	if (fstat(top, &st) < 0)
		return fail_errno("can't list the tree");
	m->mtime = st.st_mtim;
	for (size_t count = 1, next = m->n; count > 0;) {
		if (!run_round(&w, count, m))
			return false;
		for (count = 0; next < m->n && count < ROUND; next++)
			if (m->entries[next].type == ENTRY_DIRECTORY)
				w.jobs[count++].dir = &m->entries[next];
	}
	return true;
}

bool
manifest_within(const struct manifest *m, const struct budget *budget)
{
	struct spending spent = { 0 };

	for (size_t i = 0; i < m->n; i++)
		if (!budget_admit(budget, &spent, m->entries[i].path, m->entries[i].size))
			return false;
	return true;
}

int
entry_open(int top, const char *path, struct stat *st)
{
	AUTO_CLOSE int fd = open_beneath(top, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

	if (fd < 0 || fstat(fd, st) < 0)
		return -1;
	errno = EINVAL;
	return S_ISREG(st->st_mode) ? take_fd(&fd) : -1;
}

bool
entry_read_link(int top, const char *path, char target[PATH_MAX])
{
	const char *name;
	AUTO_CLOSE int parent = open_parent(top, path, &name);

	return parent >= 0 && store_get_note(parent, name, target, PATH_MAX);
}

bool
entry_hash(int top, struct entry *e)
{
	char target[PATH_MAX];
	struct stat st;

	if (e->type == ENTRY_LINK) {
		if (!entry_read_link(top, e->path, target))
			return fail_errno("%s", e->path);
		e->size = (int64_t)strlen(target);
		e->sha256 = digest_of(str(target));
		return true;
	}

	AUTO_CLOSE int fd = entry_open(top, e->path, &st);
	e->size = fd < 0 ? 0 : st.st_size;
	return (fd >= 0 && digest_copy(fd, -1, &e->size, &e->sha256)) || fail_errno("%s", e->path);
}
