#include <errno.h>
#include <fcntl.h>
#include <linux/random.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cmd/b-guest/guest.h"
#include "common/base/clock.h"
#include "common/base/dir.h"

#define SCRATCH "/run/scratch"
#define LAYERS SCRATCH "/state/store/layers"
#define CGROUP "/sys/fs/cgroup/bulkhead"

enum {
	DISKS = 4,
	DEVICE_WAIT_MS = 10000,
	DESCRIPTORS = 1 << 20
};

struct device {
	char path[16];
};

static bool
mount_at(
    const char *source, const char *at, const char *type, unsigned long flags, const char *options)
{
	mkdir(at, 0755);
	return mount(source, at, type, flags | MS_NOSUID, options) == 0 ||
	    fail_errno("can't mount %s at %s", source, at);
}

static bool
load_modules(void)
{
	struct dirent **names;
	AUTO_CLOSE int dir = open("/modules", O_PATH | O_CLOEXEC);
	int count = scandir("/modules", &names, NULL, alphasort);
	bool ok = count >= 0 || fail_errno("/modules");

	for (int i = 0; i < count; free(names[i++])) {
		const char *name = names[i]->d_name;
		AUTO_CLOSE int fd = *name == '.' ? -1 : openat(dir, name, O_RDONLY | O_CLOEXEC);

		ok = ok &&
		    (*name == '.' || syscall(SYS_finit_module, fd, "", 0) == 0 ||
		        fail_errno("can't load the module %s", name));
	}
	if (count >= 0)
		free(names);
	return ok;
}

static bool
find_disk(const char *serial, struct device *device)
{
	for (int letter = 'a'; letter < 'a' + DISKS; letter++) {
		AUTO_BUF struct buf path = { 0 }, text = { 0 };

		buf_printf(&path, "/sys/block/vd%c/serial", letter);
		snprintf(device->path, sizeof(device->path), "/dev/vd%c", letter);
		if (file_read(AT_FDCWD, path.p, KiB, &text) && str_eq(buf_str(&text), str(serial)))
			return true;
	}
	return fail(STATUS_ERROR, "there is no %s disk", serial);
}

static bool
mount_image(const char *serial, const char *at)
{
	struct device device;

	return find_disk(serial, &device) &&
	    mount_at(device.path, at, "erofs", MS_RDONLY | MS_NODEV, NULL);
}

/* The kernel's first root can't be pivoted away from, so ours is moved over it. */
static bool
enter_root(void)
{
	return mount_image(DISK_ROOT, "/root") &&
	    mount_at("/dev", "/root/dev", NULL, MS_MOVE, NULL) &&
	    mount_at("/sys", "/root/sys", NULL, MS_MOVE, NULL) &&
	    ((chdir("/root") == 0 && mount(".", "/", NULL, MS_MOVE, NULL) == 0 &&
	         chroot(".") == 0) ||
	        fail_errno("can't enter the root disk")) &&
	    mount_at("proc", "/proc", "proc", MS_NODEV | MS_NOEXEC, NULL) &&
	    mount_at("tmpfs", "/run", "tmpfs", MS_NODEV, "mode=700") &&
	    mount_at("cgroup2", "/sys/fs/cgroup", "cgroup2", MS_NODEV | MS_NOEXEC, "favordynmods");
}

static bool
read_runtime(const char *path, void *out, size_t size)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	return (fd >= 0 && read_exact(fd, out, size)) || fail_errno("%s", path);
}

/* The machine has no source of randomness but the host. */
static bool
seed_kernel(void)
{
	struct {
		int bits, size;
		unsigned char seed[LINK_KEY_SIZE];
	} entropy = { 8 * LINK_KEY_SIZE, LINK_KEY_SIZE, { 0 } };
	AUTO_CLOSE int fd = open("/dev/random", O_WRONLY | O_CLOEXEC);

	return read_runtime(RUNTIME "/" RUNTIME_SEED, entropy.seed, sizeof(entropy.seed)) &&
	    (ioctl(fd, RNDADDENTROPY, &entropy) == 0 || fail_errno("can't seed the kernel"));
}

static bool
put(const char *path, const char *text)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);

	return (fd >= 0 && write_all(fd, str(text))) || fail_errno("%s", path);
}

static bool
delegate_cgroup(void)
{
	mkdir(CGROUP, 0755);
	return put("/sys/fs/cgroup/cgroup.subtree_control", "+memory +pids +cpu") &&
	    put(CGROUP "/cgroup.procs", "0") &&
	    (cgroups_open() || fail(STATUS_ERROR, "can't use the cgroup"));
}

static bool
still_waiting(int64_t since)
{
	return monotonic_ms() - since < DEVICE_WAIT_MS && poll(NULL, 0, 1) == 0;
}

/* The port turns up a moment after its driver, and hangs up until it knows that the host is there.
 */
static int
open_port(void)
{
	for (int64_t start = monotonic_ms(); still_waiting(start);) {
		AUTO_CLOSEDIR DIR *ports = dir_open(AT_FDCWD, "/sys/class/virtio-ports");
		AUTO_CLOSE int dev = open("/dev", O_PATH | O_CLOEXEC);
		const char *name = ports ? dir_next(ports) : NULL;
		AUTO_CLOSE int fd = name ? openat(dev, name, O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1;

		while (
		    fd >= 0 && poll(&(struct pollfd){ fd, 0, 0 }, 1, 0) > 0 && still_waiting(start))
			continue;
		if (fd >= 0)
			return take_fd(&fd);
	}
	return -1;
}

/* A cell's processes are forked from this one, and find the keys zeroed. */
static bool
open_link(struct link *link)
{
	struct keys {
		unsigned char boot[LINK_KEY_SIZE];
		struct channels channels;
	} *keys =
	    mmap(NULL, sizeof(*keys), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (keys == MAP_FAILED || madvise(keys, sizeof(*keys), MADV_WIPEONFORK) < 0)
		return fail_errno("can't keep the keys");
	if (!read_runtime(RUNTIME "/" RUNTIME_KEY, keys->boot, sizeof(keys->boot)))
		return false;
	channels_start(&keys->channels, keys->boot);
	link->sending = &keys->channels.audit;
	link->receiving = &keys->channels.control;
	if ((link->in = link->out = open_port()) < 0)
		return fail(STATUS_ERROR, "there is no port to the host");
	link_send(link, FRAME_HELLO, LINK_VERSION, str(""));
	return link_flush(link, -1);
}

bool
guest_boot(struct guest *g)
{
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ DESCRIPTORS, DESCRIPTORS });
	setrlimit(RLIMIT_NPROC, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
	if (!mount_at("devtmpfs", "/dev", "devtmpfs", 0, NULL) ||
	    !mount_at("sysfs", "/sys", "sysfs", MS_NODEV | MS_NOEXEC, NULL) || !load_modules() ||
	    !enter_root() || !mount_image(DISK_RUNTIME, RUNTIME) || !seed_kernel() ||
	    !open_link(&g->link) || !delegate_cgroup())
		return false;
	plan_for_host(&g->arena, &g->plan);
	g->plan.file_tool = RUNTIME "/" RUNTIME_FILE_TOOL;
	return true;
}

static bool
open_state(struct guest *g)
{
	struct device device;

	setenv("BULKHEAD_HOME", SCRATCH "/state", 1);
	return find_disk(DISK_SCRATCH, &device) &&
	    mount_at(device.path, SCRATCH, "ext4", MS_NODEV, "noinit_itable,nobarrier") &&
	    store_open(&g->store) && snapshots_open(&g->snapshots, &g->store);
}

/* The host has rewritten the disk, so nothing that the kernel remembers of it may be used. */
static bool
forget_workspace(void)
{
	struct device device;

	if (umount(LAYERS) < 0 || !find_disk(DISK_WORKSPACE, &device))
		return fail_errno("can't unmount the workspace disk");
	for (int64_t start = monotonic_ms();;) {
		AUTO_CLOSE int fd = open(device.path, O_RDONLY | O_EXCL | O_CLOEXEC);

		if (fd >= 0 || errno != EBUSY || !still_waiting(start))
			return (fd >= 0 && ioctl(fd, BLKFLSBUF, 0) == 0) ||
			    fail_errno("can't let go of the workspace disk");
	}
}

bool
guest_mount(struct guest *g, const char *disk)
{
	if (streq(disk, g->disk.s))
		return true;
	if (!(*g->disk.s ? forget_workspace() : open_state(g)))
		return false;
	snprintf(g->disk.s, sizeof(g->disk.s), "%s", disk);
	return mount_image(DISK_WORKSPACE, LAYERS);
}
