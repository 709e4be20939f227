/* Where the state directory and the signing key are. Nothing here creates either. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/store/state.h"

static const char *
variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static bool
locate(const char *named, char path[PATH_MAX])
{
	const char *base = named, *rest;

	if (base)
		rest = "";
	else if ((base = variable("XDG_STATE_HOME")) && *base == '/')
		rest = "/bulkhead";
	else if ((base = variable("HOME")))
		rest = "/.local/state/bulkhead";
	else
		return fail(STATUS_INVALID, "no state directory: HOME is not set; " STATE_CURE);
	return snprintf(path, PATH_MAX, "%s%s", base, rest) < PATH_MAX ||
	    fail(STATUS_INVALID, "the state directory's path is too long; " STATE_CURE);
}

bool
state_locate(char path[PATH_MAX])
{
	return locate(variable("BULKHEAD_HOME"), path);
}

size_t
private_paths(struct arena *arena, const char *paths[PRIVATE_PATHS_MAX])
{
	static char start[PATH_MAX]; /* b-cell changes directory after its first call */
	char usual[PATH_MAX];
	size_t n = 0;

	if (locate(NULL, usual))
		paths[n++] = arena_str(arena, str(usual));
	if (variable("BULKHEAD_HOME"))
		paths[n++] = variable("BULKHEAD_HOME");
	if (named_key(NULL))
		paths[n++] = named_key(NULL);
	for (size_t i = 0; i < n; i++)
		if (*paths[i] != '/' && (*start || getcwd(start, sizeof(start))))
			paths[i] = arena_printf(arena, "%s/%s", start, paths[i]);
	return n;
}

const char *
named_key(const char *flag)
{
	const char *path = flag ? flag : getenv("BULKHEAD_KEY");

	return path && (flag || *path) ? path : NULL;
}

bool
trust_this_host(struct trust *trust)
{
	AUTO_BUF struct buf path = { 0 };
	char state[PATH_MAX];

	if (named_key(NULL))
		return trust_add_own_file(trust, named_key(NULL));
	if (state_locate(state))
		buf_printf(&path, "%s/keys/" SIGNING_FILE, state);
	/* A host that has never signed trusts nobody. */
	return access(buf_cstr(&path), F_OK) < 0 || trust_add_own_file(trust, path.p);
}
