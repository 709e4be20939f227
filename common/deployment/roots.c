/* Which folders may be approved as workspace roots, and what must stay out of them. */
#include "common/deployment/roots.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/text.h"

enum {
	LINKS_FOLLOWED = 40, /* as the kernel does */
	PASSWD_SIZE = 64 * MiB,
	FIRST_PERSON = 1000,
	NOBODY = 65534
};

bool
deployment_is_literal(const char *value)
{
	static const struct {
		const char *mark, *cure;
	} marks[] = {
		{ "\"", "quotes are not removed; leave them out" },
		{ "`", "commands are not run; write the value itself" },
		{ "$(", "commands are not run; write the value itself" },
		{ "${", "variables are not expanded; write the value itself" },
		{ "\\", "a backslash escapes nothing; write the value as it is, on one line" },
		{ "*", "wildcards are not expanded; write one whole path" },
		{ " #", "a comment can't follow a value; give it a line of its own" },
		{ "\t#", "a comment can't follow a value; give it a line of its own" },
		{ ";", "a semicolon ends nothing; write one value on each line" },
		{ ":/", "this looks like a list; write one path on each line" },
		{ ",/", "this looks like a list; write one path on each line" },
		{ " /", "this looks like a list; write one path on each line" },
	};
	size_t n = strlen(value);

	if (n && (*value == '\'' || value[n - 1] == '\''))
		return fail(STATUS_INVALID, "quotes are not removed; leave them out");
	if (*value == '~')
		return fail(STATUS_INVALID, "~ is not expanded; write the whole path");
	for (size_t i = 0; i < LEN(marks); i++)
		if (strstr(value, marks[i].mark))
			return fail(STATUS_INVALID, "%s", marks[i].cure);
	for (const char *p = value; *p; p++) {
		if (*p == '$' && (isalpha((unsigned char)p[1]) || p[1] == '_'))
			return fail(
			    STATUS_INVALID, "variables are not expanded; write the value itself");
		if (iscntrl((unsigned char)*p))
			return fail(STATUS_INVALID, "it holds a control character; remove it");
	}
	return true;
}

static bool
is_outside(const struct deployment *d, const char *path, const char *what)
{
	for (size_t i = 0; d && i < d->workspace_count; i++)
		if (path_within(path, d->workspaces[i]))
			return fail(STATUS_INVALID,
			    "%s%s lies in the workspace root %s, where a run could replace it; "
			    "move "
			    "it, or narrow the root",
			    what, path, d->workspaces[i]);
	return true;
}

/*
 * Unlike realpath(3), this goes on past the part that exists, follows a link that dangles, and
 * sees where each link lies: none may be in one of d's roots.
 */
static const char *
resolve(struct arena *arena, const char *path, const struct deployment *d)
{
	char text[PATH_MAX];
	const char *done = "/";
	int links = 0;

	if (*path != '/' && !getcwd(text, sizeof(text))) {
		error_set(STATUS_INVALID, "%s: %s; give its whole path", path, strerror(errno));
		return NULL;
	}

	struct str rest = str(arena_printf(arena, "%s/%s/", *path == '/' ? "" : text, path));
	for (struct str part; str_cut(&rest, '/', &part);) {
		if (!part.n)
			continue;

		const char *next =
		    path_clean(arena, arena_printf(arena, "%s/%.*s", done, (int)part.n, part.p));
		ssize_t n = readlink(next, text, sizeof(text));
		if (n < 0 && errno != ENAMETOOLONG) {
			done = next;
			continue;
		}
		if (n < 0 || ++links > LINKS_FOLLOWED) {
			error_set(STATUS_INVALID, "%.200s: %s; give a plainer path", path,
			    strerror(n < 0 ? errno : ELOOP));
			return NULL;
		}
		if (!is_outside(d, next, "the link "))
			return NULL;
		done = *text == '/' ? "/" : done;
		rest = str(arena_printf(arena, "%.*s/%s", (int)n, text, rest.p));
	}
	return done;
}

const char *
deployment_outside(struct arena *arena, const struct deployment *d, const char *path)
{
	const char *real = resolve(arena, path, d);

	return real && is_outside(d, real, "") ? real : NULL;
}

static bool
refuse_home(const char *root, const char *home)
{
	if (streq(root, home))
		return fail(STATUS_INVALID,
		    "%s is a home directory, with all its keys; name a folder inside it", root);
	return fail(STATUS_INVALID,
	    "%s holds the home directory %s, with all its keys; name a narrower folder", root,
	    home);
}

static bool
spares_home(const char *root, const char *home)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *real = home && *home == '/' ? resolve(&arena, home, NULL) : NULL;

	return !real || !path_within(real, root) || refuse_home(root, real);
}

/* A daemon's "home" is a folder like /var/www or /usr/sbin, where nobody keeps a key. */
static bool
is_real_account(struct str uid, const char *shell)
{
	const char *name = path_last_part(shell);
	int64_t n;

	return (text_to_int(uid, &n) && (n == 0 || (n >= FIRST_PERSON && n != NOBODY))) ||
	    !(streq(name, "nologin") || streq(name, "false") || streq(name, "sync"));
}

/* The tools are static, so there is no getpwent(3). */
static bool
spares_accounts(const char *root)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf passwd = { 0 };

	if (!file_read(AT_FDCWD, "/etc/passwd", PASSWD_SIZE, &passwd))
		return errno == ENOENT ||
		    fail(STATUS_INVALID,
		        "can't tell whether %s is a home directory: /etc/passwd: %s; make it "
		        "readable",
		        root, strerror(errno));
	buf_putc(&passwd, '\n');
	for (struct str rest = buf_str(&passwd), line; str_cut(&rest, '\n', &line);) {
		struct str field[6];
		size_t n = 0;

		while (n < LEN(field) && str_cut(&line, ':', &field[n]))
			n++;
		if (n == LEN(field) && is_real_account(field[2], arena_str(&arena, line)) &&
		    !spares_home(root, arena_str(&arena, field[5])))
			return false;
		arena_reset(&arena);
	}
	return true;
}

static bool
is_child(const char *path, const char *dir)
{
	return dir && path_within(path, dir) && path_last_part(path) == path + strlen(dir) + 1;
}

static bool
spares_homes(struct arena *arena, const char *written, const char *root)
{
	const char *homes = resolve(arena, "/home", NULL);

	if (homes && path_within(homes, root))
		return fail(STATUS_INVALID,
		    "%s holds everyone's home directory; name a folder inside one", root);
	/* Accounts from a directory service are not in /etc/passwd. */
	if (is_child(root, homes) ||
	    (*written == '/' && is_child(path_clean(arena, written), "/home")))
		return refuse_home(root, root);
	return spares_home(root, getenv("HOME")) && spares_home(root, "/root") &&
	    spares_accounts(root);
}

bool
deployment_root_add(struct arena *arena, const char **roots, size_t count)
{
	struct stat st;

	if (count >= DEPLOYMENT_ROOTS_MAX)
		return fail(STATUS_INVALID, "more than %d roots; approve a folder above them",
		    DEPLOYMENT_ROOTS_MAX);
	if (!*roots[count])
		return fail(STATUS_INVALID, "a root can't be empty; name a folder");

	const char *root = resolve(arena, roots[count], NULL);
	if (!root)
		return false;
	if (streq(root, "/"))
		return fail(STATUS_INVALID,
		    "/ would approve every folder; name the one that holds the projects");
	if (!spares_homes(arena, roots[count], root))
		return false;
	if (stat(root, &st) == 0 ? !S_ISDIR(st.st_mode) : errno == ENOTDIR)
		return fail(STATUS_INVALID, "%s is not a folder; name one", root);
	for (size_t i = 0; i < count; i++)
		if (path_within(root, roots[i]) || path_within(roots[i], root))
			return fail(
			    STATUS_INVALID, "%s overlaps the root %s; keep one", root, roots[i]);
	roots[count] = root;
	return true;
}

bool
deployment_roots_check(struct arena *arena, const char **roots, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!deployment_root_add(arena, roots, i))
			return false;
		if (!deployment_is_literal(roots[i]) ||
		    text_trim(str(roots[i])).n != strlen(roots[i]))
			return fail(STATUS_INVALID,
			    "%s can't be written in a deployment file; give the folder a plainer "
			    "name",
			    roots[i]);
	}
	return true;
}

bool
deployment_approves(const struct deployment *d, const char *real_workspace_path)
{
	for (size_t i = 0; i < d->workspace_count; i++)
		if (path_within(real_workspace_path, d->workspaces[i]))
			return true;
	return fail(STATUS_REFUSED,
	    "the workspace %s is not under a root that %s approves; work under %s, or add a "
	    "workspace= line there",
	    real_workspace_path, d->path, d->workspace_count > 1 ? "one" : d->workspaces[0]);
}
