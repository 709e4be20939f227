/* The walls that are not mounts. init.c gives the order. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/cell/inside.h"
#include "common/egress/link.h"
#include "common/store/owner.h"
#include "common/walls/landlock.h"
#include "filters.h"

const struct namespace namespaces[NAMESPACE_COUNT] = {
	{ WALL_USER_NS, CLONE_NEWUSER, "user" },
	{ WALL_PID_NS, CLONE_NEWPID, "pid" },
	{ WALL_MOUNT_NS, CLONE_NEWNS, "mnt" },
	{ WALL_NET_NS, CLONE_NEWNET, "net" },
	{ WALL_IPC_NS, CLONE_NEWIPC, "ipc" },
	{ WALL_UTS_NS, CLONE_NEWUTS, "uts" },
	{ WALL_CGROUP_NS, CLONE_NEWCGROUP, "cgroup" },
};

bool
namespace_refused(const struct namespace *ns)
{
	if (errno == ENOSPC)
		return fail(STATUS_UNSEALED,
		    "no more are allowed; raise the sysctl user.max_%s_namespaces", ns->name);
	return fail(
	    STATUS_UNSEALED, "%s; this host or container bars it, see b-cell(1)", strerror(errno));
}

/* We were nobody in this namespace, so changing to an id of it keeps our capabilities there. */
bool
become_user(uid_t id)
{
	return !workload_owner()->other ||
	    (setgroups(0, NULL) == 0 && setresgid(id, id, id) == 0 && setresuid(id, id, id) == 0) ||
	    fail_errno("can't give up root");
}

bool
raise_loopback(void)
{
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq lo = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING };

	/* Port 80 here is nobody else's. A container may not let us say so. */
	AUTO_CLOSE int ports =
	    open("/proc/sys/net/ipv4/ip_unprivileged_port_start", O_WRONLY | O_CLOEXEC);
	write_all(ports, str("0"));
	return (fd >= 0 && ioctl(fd, SIOCSIFFLAGS, &lo) == 0) ||
	    fail_errno("can't bring up loopback");
}

bool
fix_identity(const struct grant *g)
{
	if (!is_waived(g, WALL_UTS_NS) &&
	    (sethostname(g->hostname, strlen(g->hostname)) < 0 ||
	        setdomainname("(none)", strlen("(none)")) < 0))
		return fail_errno("can't set the host name");
	return personality(g->aslr ? PER_LINUX : ADDR_NO_RANDOMIZE) >= 0 ||
	    fail(STATUS_UNSEALED, "can't turn ASLR off: %s; a policy may say cell.aslr: true",
	        strerror(errno));
}

/* A new user namespace starts with no ambient or inheritable ones. */
bool
drop_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { { 0 } };

	for (int cap = 0; cap < 64 && prctl(PR_CAPBSET_DROP, cap, 0, 0, 0) == 0;)
		cap++;
	return syscall(SYS_capset, &header, none) == 0 || fail_errno("capset");
}

struct str
filter_of(const struct grant *g)
{
	return g->compat ? bytes(compat_filter, sizeof(compat_filter))
	                 : bytes(strict_filter, sizeof(strict_filter));
}

/*
 * The filter shows renames to a listener (rename.c). Without /proc that could do nothing, and in
 * some containers there can't be one; renames are then simply allowed.
 */
bool
load_seccomp(struct cell *c)
{
	enum {
		WAIT_KILLABLE_RECV = 1 << 5
	};
	struct str filter = filter_of(&c->grant);
	struct sock_filter *code = (void *)arena_str(c->plan.arena, filter);
	struct sock_fprog program = { (unsigned short)(filter.n / sizeof(*code)), code };

	if (c->grant.proc && (c->grant.layers[0] || c->grant.writable_root))
		c->renames = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
		    SECCOMP_FILTER_FLAG_NEW_LISTENER | WAIT_KILLABLE_RECV, &program);
	if (c->renames > 0)
		return true;
	c->renames = -1;
	for (size_t i = 0; i < program.len; i++)
		if (code[i].code == (BPF_RET | BPF_K) && code[i].k == SECCOMP_RET_USER_NOTIF)
			code[i].k = SECCOMP_RET_ALLOW;
	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0 ||
	    fail_errno("can't load a filter");
}

bool
set_limits(const struct grant *g)
{
	for (const struct limit *l = g->limits; l < g->limits + g->limit_count; l++)
		if (setrlimit(l->resource, &l->value) < 0)
			return fail_errno("can't limit %s", l->name);
	return true;
}

/* The same as the mounts say, said a second time. TCP is left to the network namespace. */
bool
enter_landlock(struct cell *c)
{
	struct landlock l;
	bool ok = landlock_start(&l, true);

	if (!ok)
		return fail(STATUS_UNSEALED,
		    "%s; it needs Linux 5.19 or later, with landlock among the lsm= modules, or "
		    "else cell.waive: [landlock]",
		    strerror(errno));
	ok = landlock_allow(
	         &l, AT_FDCWD, "/", MAY_READ | MAY_RUN | (c->grant.writable_root ? MAY_EDIT : 0)) &&
	    landlock_allow(&l, AT_FDCWD, "/dev", MAY_WRITE) &&
	    (!c->grant.broker || landlock_allow(&l, AT_FDCWD, BROKER_SOCKET, MAY_CONNECT));
	for (const struct plan_step *s = c->plan.steps; ok && s < c->plan.steps + c->plan.n; s++)
		if (step_is_writable(s))
			ok = landlock_allow(&l, AT_FDCWD, s->path, MAY_EDIT);
	c->landlock_abi = l.abi;
	return (ok && landlock_enter(&l)) || fail_errno("can't apply the rules");
}
