#include "common/walls/landlock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/file.h"

/* The kernel may be newer than its headers, so what came after ABI 1 is spelled out here. */
#define FS_OF_ABI_1 ((1ULL << 13) - 1)
#define FS_REFER (1ULL << 13)
#define FS_TRUNCATE (1ULL << 14)
#define FS_IOCTL_DEV (1ULL << 15)
#define FS_RESOLVE_UNIX (1ULL << 16) /* it only guards sockets made outside */
#define FS_OF_FILES                                                                                \
	(LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE |                               \
	    LANDLOCK_ACCESS_FS_WRITE_FILE | FS_TRUNCATE | FS_IOCTL_DEV | FS_RESOLVE_UNIX)
#define NET_BIND_AND_CONNECT_TCP 3ULL
#define SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS 3ULL

struct ruleset {
	uint64_t fs, net, scoped;
};

static const struct {
	int abi;
	struct ruleset adds;
} history[] = {
	{ 1, { .fs = FS_OF_ABI_1 } },
	{ 2, { .fs = FS_REFER } },
	{ 3, { .fs = FS_TRUNCATE } },
	{ 4, { .net = NET_BIND_AND_CONNECT_TCP } },
	{ 5, { .fs = FS_IOCTL_DEV } },
	{ 6, { .scoped = SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS } },
	{ 9, { .fs = FS_RESOLVE_UNIX } },
};

static const struct {
	enum access access;
	uint64_t rights;
} meanings[] = {
	{ MAY_READ, LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR },
	{ MAY_RUN, LANDLOCK_ACCESS_FS_EXECUTE },
	{ MAY_WRITE, LANDLOCK_ACCESS_FS_WRITE_FILE | FS_TRUNCATE | FS_IOCTL_DEV },
	{ MAY_CHANGE,
	    LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
	        LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
	        LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO |
	        LANDLOCK_ACCESS_FS_MAKE_SYM | FS_REFER },
	{ MAY_CONNECT, FS_RESOLVE_UNIX },
	{ MAY_WHITEOUT, LANDLOCK_ACCESS_FS_MAKE_CHAR },
};

bool
landlock_start(struct landlock *l, bool allow_tcp)
{
	struct ruleset r = { 0 };

	l->fd = -1;
	l->abi =
	    (int)syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
	if (l->abi < LANDLOCK_ABI_NEEDED) {
		errno = l->abi < 0 ? errno : EOPNOTSUPP;
		return false;
	}
	for (size_t i = 0; i < LEN(history) && history[i].abi <= l->abi; i++) {
		r.fs |= history[i].adds.fs;
		r.net |= allow_tcp ? 0 : history[i].adds.net;
		r.scoped |= history[i].adds.scoped;
	}
	l->handled = r.fs;
	l->fd = (int)syscall(SYS_landlock_create_ruleset, &r, sizeof(r), 0);
	return l->fd >= 0;
}

bool
landlock_allow(const struct landlock *l, int dir, const char *path, unsigned access)
{
	AUTO_CLOSE int fd = *path ? openat(dir, path, O_PATH | O_CLOEXEC) : -1;
	struct landlock_path_beneath_attr rule = { .parent_fd = *path ? fd : dir };
	struct stat st;

	if (rule.parent_fd < 0 || fstat(rule.parent_fd, &st) < 0)
		return false;
	for (size_t i = 0; i < LEN(meanings); i++)
		if (access & meanings[i].access)
			rule.allowed_access |= meanings[i].rights & l->handled;
	if (!S_ISDIR(st.st_mode))
		rule.allowed_access &= FS_OF_FILES;
	/* An older kernel guards none of these rights, and refuses an empty rule. */
	return !rule.allowed_access ||
	    syscall(SYS_landlock_add_rule, l->fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

bool
landlock_enter(struct landlock *l)
{
	AUTO_CLOSE int fd = take_fd(&l->fd);

	return syscall(SYS_landlock_restrict_self, fd, 0) == 0;
}

/* A path that is not there is skipped. */
struct named_place {
	const char *path;
	unsigned access;
};

static void
confine_to(const struct place *places, size_t count, const struct named_place *more, bool tcp)
{
	struct landlock l;
	bool ok = landlock_start(&l, tcp) && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;

	for (size_t i = 0; ok && i < count; i++)
		ok = places[i].dir == -1 || landlock_allow(&l, places[i].dir, "", places[i].access);
	for (; ok && more && more->path; more++)
		landlock_allow(&l, AT_FDCWD, more->path, more->access);
	if (ok)
		landlock_enter(&l);
	close_fd(&l.fd);
}

void
confine(const struct place *places, size_t count)
{
	confine_to(places, count, NULL, false);
}

void
confine_writes(const struct place *places, size_t count)
{
	confine_to(places, count, (struct named_place[]){ { "/", MAY_READ }, { 0 } }, false);
}

void
confine_with_tcp(const struct place *places, size_t count)
{
	static const struct named_place resolver[] = {
		{ "/etc/resolv.conf", MAY_READ },
		{ "/etc/hosts", MAY_READ },
		{ "/etc/nsswitch.conf", MAY_READ },
		{ "/etc/host.conf", MAY_READ },
		{ "/etc/gai.conf", MAY_READ },
		{ "/etc/ld.so.cache", MAY_READ },
		{ "/usr/lib", MAY_READ },
		{ "/usr/lib64", MAY_READ },
		{ "/lib", MAY_READ },
		{ "/lib64", MAY_READ },
		{ "/run/systemd/resolve", MAY_READ | MAY_CONNECT },
		{ 0 },
	};

	confine_to(places, count, resolver, true);
}
