/*
 * The first process of t/guest/run's machine. It does what the guest has no program for, and
 * hands over to t/guest/inside. A failure ends it, and so the machine.
 */
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void
load_modules(void)
{
	glob_t modules;

	if (glob("/modules/*.ko", 0, NULL, &modules) != 0)
		errx(1, "no modules");
	for (size_t i = 0; i < modules.gl_pathc; i++) {
		int fd = open(modules.gl_pathv[i], O_RDONLY | O_CLOEXEC);

		if (fd < 0 || syscall(SYS_finit_module, fd, "", 0) < 0)
			err(1, "%s", modules.gl_pathv[i]);
	}
	globfree(&modules);
}

static void
attach(const char *source, const char *target, const char *type, unsigned long flags)
{
	mkdir(target, 0755);
	if (mount(source, target, type, flags, NULL) < 0)
		err(1, "mount %s", target);
}

static void
raise_loopback(void)
{
	struct ifreq lo = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &lo) < 0)
		err(1, "lo");
}

int
main(void)
{
	load_modules();
	raise_loopback();
	attach("dev", "/dev", "devtmpfs", 0);
	attach("/dev/vda", "/root", "erofs", MS_RDONLY);
	attach("/dev/vdb", "/root/mnt", "erofs", MS_RDONLY);
	attach("/dev/vdc", "/root/tmp", "ext4", 0);
	attach("/dev", "/root/dev", NULL, MS_MOVE);
	attach("proc", "/root/proc", "proc", 0);
	attach("sys", "/root/sys", "sysfs", 0);
	attach("cgroup", "/root/sys/fs/cgroup", "cgroup2", 0);
	attach("pts", "/root/dev/pts", "devpts", 0);
	attach("shm", "/root/dev/shm", "tmpfs", 0);
	/* A bare chroot would bar user namespaces. */
	if (chdir("/root") < 0 || mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0)
		err(1, "can't change the root");
	execl("/mnt/t/guest/inside", "inside", (char *)NULL);
	err(1, "t/guest/inside");
}
