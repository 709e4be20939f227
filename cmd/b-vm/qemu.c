/* What QEMU is told, and the cell that it is kept in. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "cmd/b-vm/vm.h"
#include "common/base/path.h"
#include "common/store/owner.h"

#ifdef __x86_64__
#define TICKS() ((int64_t)__builtin_ia32_rdtsc())
#else
#define TICKS() ((int64_t)0)
#endif

/* The kernel tests its ciphers at boot, which takes as long as all the rest. */
#define KERNEL_ARGUMENTS                                                                           \
	"rdinit=/b-guest console=ttyS0 loglevel=1 panic=-1 reboot=t pci=off cryptomgr.notests "    \
	"edd=off audit=0 rcupdate.rcu_expedited=1 lsm=landlock,yama"

#define JAIL                                                                                       \
	"{\"env\":{},\"mount_point\":\"" CELL_WORKSPACE "\",\"cell\":{\"hostname\":\"qemu\","      \
	"\"user\":\"qemu\",\"proc\":true,\"aslr\":true,\"read_only\":true,\"processes\":256,"      \
	"\"descriptors\":256}}"

enum {
	TIMING_NS = 5 * 1000 * 1000,
	QEMU_OWN_MEMORY = 1 * GiB,
	KVM_MAJOR = 10,
	KVM_MINOR = 232
};

static const char *const fixed_words[] = { "-nodefaults", "-no-user-config", "-no-reboot",
	"-display", "none", "-monitor", "none", "-nic", "none", "-sandbox",
	"on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny", "-machine",
	"microvm,acpi=on,rtc=on,pcie=off,usb=off,x-option-roms=off", "-global",
	"virtio-mmio.force-legacy=false", "-serial", "file:/dev/stderr", "-chardev",
	"stdio,id=link,signal=off", "-device", "virtio-serial-device,max_ports=2", "-device",
	"virtserialport,chardev=link" };

static const char *const part_names[PARTS] = { "-kernel", "-initrd", "-bios", DISK_ROOT,
	DISK_RUNTIME, DISK_WORKSPACE, DISK_SCRATCH };

struct moment {
	int64_t ns, ticks;
};

static struct moment timing_began;

/* Of a few tries, the one that was least disturbed. */
static struct moment
moment_now(void)
{
	struct moment best = { 0 };
	int64_t least = INT64_MAX;
	struct timespec now;

	for (int i = 0; i < 8; i++) {
		int64_t before = TICKS();

		clock_gettime(CLOCK_MONOTONIC_RAW, &now);

		int64_t took = TICKS() - before;
		if (took < least)
			best = (struct moment){ now.tv_sec * 1000000000 + now.tv_nsec, before };
		least = min64(least, took);
	}
	return best;
}

void
qemu_start_timing(void)
{
	timing_began = moment_now();
}

/* An emulated kernel gets the host's counter and can't time it. Its timeouts rest on this. */
static int64_t
counter_khz(void)
{
	int64_t left = timing_began.ns + TIMING_NS - moment_now().ns;

	nanosleep(&(struct timespec){ .tv_nsec = max64(left, 0) }, NULL);

	struct moment now = moment_now();
	return (int64_t)(1e6 * (double)(now.ticks - timing_began.ticks) /
	    (double)(now.ns - timing_began.ns));
}

static void
add(struct json *words, const char *flag, const char *value)
{
	json_push_text(words, flag);
	json_push_text(words, value);
}

static void
add_part(struct json *words, enum part part)
{
	struct arena *arena = words->arena;
	const char *name = part_names[part];
	int fd = FIRST_LENT_FD + (int)part;

	if (part < PART_ROOT) {
		add(words, name, arena_printf(arena, "/dev/fd/%d", fd));
		return;
	}
	add(words, "-add-fd", arena_printf(arena, "fd=%d,set=%d", fd, fd));
	add(words, "-drive",
	    arena_printf(arena, "id=%s,if=none,format=raw,file=/dev/fdset/%d,file.locking=off,%s",
	        name, fd,
	        part == PART_SCRATCH ? "auto-read-only=off,cache=unsafe" : "readonly=on"));
	add(words, "-device",
	    arena_printf(arena, "virtio-blk-device,drive=%s,serial=%s", name, name));
}

struct json *
qemu_command(struct arena *arena, const struct deployment *d)
{
	struct json *words = json_new(arena, JSON_ARRAY);

	json_push_text(words, d->qemu);
	add(words, "-accel", d->kvm ? "kvm" : "tcg,tb-size=256");
	add(words, "-cpu", d->kvm ? "host,-vmx,-svm" : "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt");
	add(words, "-smp", arena_printf(arena, "%" PRId64, d->cpus));
	add(words, "-m", arena_printf(arena, "%" PRId64 "M", d->memory / MiB));
	for (size_t i = 0; i < LEN(fixed_words); i++)
		json_push_text(words, fixed_words[i]);
	for (enum part part = 0; part < PARTS; part++)
		add_part(words, part);
	add(words, "-append",
	    d->kvm
	        ? KERNEL_ARGUMENTS
	        : arena_printf(arena, KERNEL_ARGUMENTS " tsc_early_khz=%" PRId64, counter_khz()));
	return words;
}

/* A QEMU from outside /usr comes with its folder; or, if that is called bin, the one above. */
static void
add_installation(const char *qemu, struct json *cell)
{
	const char *dir = path_clean(cell->arena, arena_printf(cell->arena, "%s/..", qemu));

	if (streq(path_last_part(dir), "bin"))
		dir = path_clean(cell->arena, arena_printf(cell->arena, "%s/..", dir));
	if (!path_within(dir, "/usr") && !streq(dir, "/"))
		json_push_text(json_set_new(cell, "tools", JSON_ARRAY), dir);
}

struct json *
qemu_order(struct arena *arena, const struct deployment *d, const int parts[PARTS])
{
	struct json *order = json_parse(arena, str(JAIL)), *cell = json_get(order, "cell"),
	            *lent = json_set_new(order, "lent", JSON_ARRAY);

	json_set_text(order, "exe", d->qemu);
	json_set(order, "argv", qemu_command(arena, d));
	json_set_bool(order, "kvm", d->kvm);
	for (enum part part = 0; part < PARTS; part++)
		json_push(lent, json_int(arena, parts[part]));
	json_set_int(cell, "timeout_ms", d->lifetime_ms);
	json_set_int(cell, "memory", d->memory + QEMU_OWN_MEMORY);
	json_set_int(cell, "file_size", d->disk);
	add_installation(d->qemu, cell);
	return order;
}

bool
kvm_is_usable(void)
{
	const char *cause = NULL;
	struct stat st;

	if (stat("/dev/kvm", &st) < 0 || !S_ISCHR(st.st_mode) ||
	    st.st_rdev != makedev(KVM_MAJOR, KVM_MINOR))
		cause = "this host has no /dev/kvm";
	else if (access("/dev/kvm", R_OK | W_OK) < 0)
		cause = "/dev/kvm is closed to this user; join its group";
	else if (workload_owner()->other && (st.st_mode & 0006) != 0006)
		cause = "root's QEMU runs as nobody, to whom /dev/kvm is closed; be a user in its "
		        "group";
	return !cause ||
	    fail(STATUS_UNSEALED,
	        "KVM is required, and %s; only accel=tcg in the deployment file allows emulation",
	        cause);
}
