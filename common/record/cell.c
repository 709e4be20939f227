#include "common/record/cell.h"

#include "common/base/path.h"

const char *const wall_names[WALL_COUNT] = {
	[WALL_USER_NS] = "user_ns",
	[WALL_MOUNT_NS] = "mount_ns",
	[WALL_PID_NS] = "pid_ns",
	[WALL_NET_NS] = "net_ns",
	[WALL_IPC_NS] = "ipc_ns",
	[WALL_UTS_NS] = "uts_ns",
	[WALL_CGROUP_NS] = "cgroup_ns",
	[WALL_UNPRIVILEGED] = "unprivileged",
	[WALL_PIVOT_ROOT] = "pivot_root",
	[WALL_MOUNTS] = "mounts",
	[WALL_CAPABILITIES] = "capabilities",
	[WALL_NO_NEW_PRIVS] = "no_new_privs",
	[WALL_SESSION] = "session",
	[WALL_DESCRIPTORS] = "descriptors",
	[WALL_LIMITS] = "limits",
	[WALL_LANDLOCK] = "landlock",
	[WALL_SECCOMP] = "seccomp",
	[WALL_ENVIRONMENT] = "environment",
};

bool
path_may_be_mounted(const char *path)
{
	static const char *const ours[] = { "/", "/etc", "/home", "/tmp", "/usr", "/var",
		"/var/tmp", "/dev/shm" };

	for (size_t i = 0; i < LEN(ours); i++)
		if (streq(path, ours[i]))
			return false;
	return !path_within(path, "/proc") && !path_within(path, "/sys") &&
	    (!path_within(path, "/dev") || path_within(path, "/dev/shm"));
}
