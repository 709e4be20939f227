/* What killed tools left behind, and what is remembered of things that are gone. */
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "cmd/b-admit/gc-trim.h"
#include "common/base/dir.h"
#include "common/store/usage.h"

enum {
	UNLOCKED_SECONDS = 60, /* far longer than a live tool keeps a temporary name unlocked */
	MEMORY_MAX = 1 * MiB,
	HEX_LENGTH = sizeof(struct hex) - 1
};

typedef void visitor(struct trim *, int dir, const char *name);

static void
visit_all(struct trim *t, const char *path, visitor *visit)
{
	AUTO_CLOSEDIR DIR *d = dir_open(t->snapshots->store->state.fd, path);

	for (const char *name; d && (name = dir_next(d));)
		visit(t, dirfd(d), name);
}

void
leftover_drop(struct trim *t, int dir, const char *name)
{
	int64_t size = disk_usage(dir, name);

	if (trim_remove(t, dir, name)) {
		t->freed += size;
		t->leftovers++;
	}
}

static bool
older_than(int dir, const char *name, time_t seconds)
{
	struct stat st;

	return fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
	    st.st_mtime < time(NULL) - seconds;
}

static bool
starts(const char *name, const char *prefix)
{
	return strncmp(name, prefix, strlen(prefix)) == 0;
}

/* A snapshot's name starts with its root. */
static bool
root_remains(const struct trim *t, const char *root)
{
	const struct shelf *shelf = &t->shelves[KIND_SNAPSHOT];

	for (size_t i = 0; i < shelf->n; i++)
		if (!shelf->items[i].gone && strncmp(root, shelf->items[i].name, HEX_LENGTH) == 0)
			return true;
	return false;
}

/* Whatever its form, a memory is of use only while it mentions a snapshot that remains. */
static void
forget_source(struct trim *t, int dir, const char *name)
{
	AUTO_BUF struct buf text = { 0 };
	char note[PATH_MAX];

	if (store_get_note(dir, name, note, sizeof(note)))
		buf_puts(&text, note);
	else
		file_read(dir, name, MEMORY_MAX, &text);
	for (const char *p = buf_cstr(&text); *p && !starts(name, TEMPORARY);) {
		size_t n = strspn(p, "0123456789abcdef");

		if (n == HEX_LENGTH && root_remains(t, p))
			return;
		p += n ? n : 1;
	}
	trim_remove(t, dir, name);
}

static void
forget_identities(struct trim *t, int dir, const char *name)
{
	struct str rest = str(name), layer;

	if (starts(name, TEMPORARY) ||
	    (*name != '.' && str_cut(&rest, '.', &layer) &&
	        faccessat(dir, arena_str(&t->arena, layer), F_OK, 0) < 0))
		leftover_drop(t, dir, name);
}

void
leftovers_forget(struct trim *t)
{
	visit_all(t, "store/seen", forget_source);
	visit_all(t, "store/layers", forget_identities);
}

static void
clear_condemned(struct trim *t, int dir, const char *name)
{
	if (starts(name, CONDEMNED))
		trim_remove(t, dir, name);
}

void
condemned_clear(struct trim *t)
{
	visit_all(t, "store/layers", clear_condemned);
	visit_all(t, "caches", clear_condemned);
}

/* By a trim that was killed. */
static void
clear_condemned_before(struct trim *t, int dir, const char *name)
{
	if (starts(name, CONDEMNED))
		leftover_drop(t, dir, name);
}

static void
clear_temporary(struct trim *t, int dir, const char *name)
{
	if (starts(name, TEMPORARY) && older_than(dir, name, UNLOCKED_SECONDS))
		leftover_drop(t, dir, name);
}

/* A scratch directory is locked before anything is put in it. */
static void
clear_scratch(struct trim *t, int dir, const char *name)
{
	AUTO_CLOSEDIR DIR *d = dir_open(dir, name);

	if (((d && dir_next(d)) || older_than(dir, name, UNLOCKED_SECONDS)) &&
	    (!d || flock(dirfd(d), LOCK_EX | LOCK_NB) == 0))
		leftover_drop(t, dir, name);
}

static void
clear_digest(struct trim *t, int dir, const char *name)
{
	struct timespec up;

	if (clock_gettime(CLOCK_BOOTTIME, &up) == 0 && older_than(dir, name, up.tv_sec))
		leftover_drop(t, dir, name);
}

void
leftovers_clear(struct trim *t)
{
	visit_all(t, "store/layers", clear_condemned_before);
	visit_all(t, "caches", clear_condemned_before);
	visit_all(t, "tmp", clear_scratch);
	visit_all(t, "store/digests", clear_digest);
	visit_all(t, PINS, clear_temporary);
	visit_all(t, "keys", clear_temporary);
	visit_all(t, "receipts", clear_temporary);
}

static void
drop_cache(struct trim *t, int dir, const char *name)
{
	AUTO_CLOSEDIR DIR *d = starts(name, CONDEMNED) ? NULL : dir_open(dir, name);

	if (d && flock(dirfd(d), LOCK_EX | LOCK_NB) < 0) {
		say("the cache %s is in use, and stays", name);
	} else if (d) {
		int64_t size = disk_usage(dir, name);

		if (trim_condemn(t, dir, name)) {
			t->freed += size;
			t->caches_dropped++;
		}
	}
}

void
caches_drop(struct trim *t)
{
	visit_all(t, "caches", drop_cache);
}
