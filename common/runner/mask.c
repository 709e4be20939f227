/* A secret that the workload was given must not reach the store in a file that it wrote. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/dir.h"
#include "common/runner/egress.h"
#include "common/store/walk.h"

/* No process of the cell is left, so nothing changes under the mapping. */
static bool
mask_file(const struct scrubber *s, int upper, const struct entry *e, bool *changed)
{
	struct stat st;
	AUTO_CLOSE int fd = entry_open(upper, e->path, &st), writable = -1;
	size_t size = (size_t)e->size;
	char *text = fd < 0
	    ? MAP_FAILED
	    : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);

	if (text == MAP_FAILED)
		return false;

	bool ok = !(*changed = scrub(s, text, size)) ||
	    (fchmod(fd, st.st_mode | S_IWUSR) == 0 &&
	        (writable = open_beneath(upper, e->path, O_WRONLY, 0)) >= 0 &&
	        pwrite_all(writable, bytes(text, size), 0) &&
	        futimens(fd, (struct timespec[]){ st.st_atim, st.st_mtim }) == 0);
	munmap(text, size);
	return ok;
}

bool
mask_files(const struct scrubber *s, int upper, struct json *run)
{
	struct walk how = { .budget = default_budget, .is_layer = true };
	AUTO_MANIFEST struct manifest layer = { 0 };
	char target[PATH_MAX];
	int64_t count = 0;

	if (!tree_walk(upper, &how, &layer)) /* whose own complaint may quote a name */
		return fail(STATUS_FAILED,
		    "the command's changes were not kept, since they are too many or too deep to "
		    "be searched for secrets");
	for (const struct entry *e = layer.entries; e != layer.entries + layer.n; e++) {
		bool changed = false;

		snprintf(target, sizeof(target), "%s", e->path);
		if (scrub(s, target, strlen(target)) ||
		    (e->type == ENTRY_LINK && entry_read_link(upper, e->path, target) &&
		        scrub(s, target, strlen(target))))
			return fail(STATUS_FAILED,
			    "the command's changes were not kept, since a name among them holds a "
			    "secret");
		if (entry_is_file(e) && e->size && !mask_file(s, upper, e, &changed))
			return fail_errno("the command's changes were not kept, since %s can't be "
			                  "searched for secrets",
			    e->path);
		count += changed;
	}
	if (count)
		json_set_int(json_get(run, "egress"), "files_scrubbed", count);
	return true;
}
