/* Why a host refuses a wall, where its settings say, and what to do about it. */
#include <fcntl.h>

#include "common/cell/cell.h"

static bool
holds(const char *path, const char *text)
{
	AUTO_BUF struct buf content = { 0 };

	return file_read(AT_FDCWD, path, 4 * MiB, &content) && strstr(buf_cstr(&content), text);
}

/* The kernel mounts a new /proc only for those who can see all of an old one. */
static bool
proc_is_masked(void)
{
	static const char *const masks[] = { " /proc/kcore ", " /proc/keys ", " /proc/sys ",
		" /proc/bus ", " /proc/irq ", " /proc/sysrq-trigger ", " /proc/acpi ",
		" /proc/timer_list ", " /proc/meminfo " };

	for (size_t i = 0; i < LEN(masks); i++)
		if (holds("/proc/self/mounts", masks[i]))
			return true;
	return false;
}

const char *
wall_advice(enum wall wall, const char *failure)
{
	bool refused = strstr(failure, "not permitted") || strstr(failure, "denied") ||
	    strstr(failure, "not implemented");
	bool needs_privilege = wall <= WALL_MOUNTS || wall == WALL_ENVIRONMENT;

	if (!refused || !needs_privilege)
		return NULL;
	if (strstr(failure, "set up /proc") && proc_is_masked())
		return "parts of this container's /proc are masked; give docker run --security-opt "
		       "systempaths=unconfined, or say cell.proc: false in the policy";
	if (wall == WALL_USER_NS && holds("/proc/sys/kernel/unprivileged_userns_clone", "0"))
		return "user namespaces are turned off; run sysctl "
		       "kernel.unprivileged_userns_clone=1";
	if (wall != WALL_USER_NS && holds("/proc/self/attr/current", "-default"))
		return "the container's AppArmor profile bars mounts; give docker run "
		       "--security-opt apparmor=unconfined";
	if (holds("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1") &&
	    holds("/proc/self/attr/current", "unconfined\n"))
		return "AppArmor restricts user namespaces here, as on Ubuntu; as root, copy "
		       "contrib/apparmor/bulkhead "
		       "to /etc/apparmor.d, and run apparmor_parser -r /etc/apparmor.d/bulkhead";
	if (holds("/proc/self/status", "Seccomp:\t2"))
		return "a seccomp filter is in force here, as in Docker; give docker run "
		       "--security-opt "
		       "seccomp=contrib/docker/seccomp.json --security-opt apparmor=unconfined "
		       "--security-opt systempaths=unconfined --user 1000:1000";
	return NULL;
}
