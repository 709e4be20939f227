/* Where the receipt goes. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/b-run/run.h"
#include "common/base/clock.h"
#include "common/base/dir.h"
#include "common/base/error.h"
#include "common/ledger/entries.h"
#include "common/store/state.h"

/* Anything else is replaced by rename, since a link in the workspace may be a workload's doing. */
bool
receipt_is_stream(const char *file)
{
	struct stat st;

	return streq(file, "-") || !strncmp(file, "/dev/fd/", 8) || !strncmp(file, "/dev/std", 8) ||
	    (lstat(file, &st) == 0 && (S_ISFIFO(st.st_mode) || S_ISCHR(st.st_mode)));
}

bool
receipt_can_be_saved(const char *flag, const char *file)
{
	AUTO_BUF struct buf copy = { 0 };
	struct stat st;

	if (!file || receipt_is_stream(file))
		return true;
	buf_puts(&copy, file);
	if (!*file || file[copy.n - 1] == '/' || (lstat(file, &st) == 0 && S_ISDIR(st.st_mode)))
		return fail(STATUS_INVALID, "%s %s: name a file, not a directory", flag, file);
	return access(dirname(buf_cstr(&copy)), W_OK | X_OK) == 0 ||
	    fail(STATUS_INVALID, "%s %s: %s; name a file in a directory that can be written", flag,
	        file, strerror(errno));
}

bool
receipt_spares(struct arena *arena, const char *flag, const char *file, const char *policy)
{
	char state[PATH_MAX];
	struct stat there, st;

	if (!file || lstat(file, &there) < 0 || !S_ISREG(there.st_mode) || !state_locate(state))
		return true;

	const char *const needed[][2] = {
		{ "the signing key", named_key(NULL) },
		{ "the host's key", arena_printf(arena, "%s/keys/" SIGNING_FILE, state) },
		{ "the ledger", arena_printf(arena, "%s/ledger/" ENTRIES, state) },
		{ "the policy", policy ? policy : getenv("BULKHEAD_POLICY") },
	};
	for (size_t i = 0; i < LEN(needed); i++)
		if (needed[i][1] && stat(needed[i][1], &st) == 0 && same_file(&st, &there))
			return fail(STATUS_INVALID, "%s %s would replace %s; name another file",
			    flag, file, needed[i][0]);
	return true;
}

static bool
write_stream(const char *file, struct str receipt)
{
	AUTO_CLOSE int fd = streq(file, "-")
	    ? dup(STDOUT_FILENO)
	    : open(file, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);

	return fd >= 0 && write_all(fd, receipt);
}

/* No sync: the ledger has the durable copy. */
const char *
receipt_save(struct arena *arena, const char *file, struct str receipt)
{
	struct state state;

	if (file)
		return (receipt_is_stream(file) ? write_stream(file, receipt)
		                                : file_put_path(file, receipt, 0666, 0)) ||
		        fail_errno("%s", file)
		    ? file
		    : NULL;
	if (!state_open(&state))
		return NULL;

	struct timestamp now = timestamp_now();
	const char *name = arena_printf(arena, "%.10s-%.2s%.2s%.2s-%.8s.json", now.s, now.s + 11,
	    now.s + 14, now.s + 17, token_new().s);
	const char *path = arena_printf(arena, "%s/receipts/%s", state.path, name);
	AUTO_CLOSE int dir = state_dir(&state, "receipts");

	close_fd(&state.fd);
	return dir >= 0 && (file_put(dir, name, receipt, 0644, PUT_NEW) || fail_errno("%s", path))
	    ? path
	    : NULL;
}
