/*
 * Prints the seccomp filters as C. This runs at build time, because libseccomp takes as long to
 * build a filter as the kernel takes to build a cell. In a cross-build, the argument names the
 * processor that they are for.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/socket.h>

#include "common/base/base.h"
#include "common/cell/gen/syscalls.h"
#include "common/cell/gen/unwatched.h"

#define ALLOW SCMP_ACT_ALLOW
#define REFUSE SCMP_ACT_ERRNO(EPERM)
#define ABSENT SCMP_ACT_ERRNO(ENOSYS)
#define NO_FAMILY SCMP_ACT_ERRNO(EAFNOSUPPORT)
#define INT_BITS 0xffffffffU /* the kernel ignores the upper half of an int argument */
#define NAMESPACES                                                                                 \
	(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | \
	    CLONE_NEWCGROUP)
#define TIME_NAMESPACE 0x80
#define GET_REGISTERS 12 /* PTRACE_GETREGS, which not every architecture defines */

static uint32_t target;

static void
check(int result, const char *what)
{
	if (result < 0) {
		fprintf(stderr, "mkfilter: %s: %s\n", what, strerror(-result));
		exit(1);
	}
}

static void
each(scmp_filter_ctx filter, uint32_t action, const char *list)
{
	struct str rest = str(list), word;
	char name[64];

	while (str_cut(&rest, ' ', &word)) {
		snprintf(name, sizeof(name), "%.*s", (int)word.n, word.p);
		/* A rule takes this machine's number, which libseccomp translates. */
		if (seccomp_syscall_resolve_name_arch(target, name) >= 0)
			check(
			    seccomp_rule_add(filter, action, seccomp_syscall_resolve_name(name), 0),
			    name);
	}
}

/* Take this action when the argument, under the mask, has the value. */
static void
when(scmp_filter_ctx filter, uint32_t action, int syscall, unsigned argument, uint32_t mask,
    uint32_t value)
{
	check(seccomp_rule_add(
	          filter, action, syscall, 1, SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value)),
	    "a rule");
}

static void
no_flags(scmp_filter_ctx filter, int syscall, uint32_t flags)
{
	when(filter, ALLOW, syscall, 0, flags, 0);
	for (uint32_t bit = 1; bit; bit <<= 1)
		if (flags & bit)
			when(filter, REFUSE, syscall, 0, bit, bit);
}

/*
 * Allow every ioctl but two. Rules can only match, so these match whatever differs from both in
 * a bit that the two share, and then the other patterns of the few bits in which they differ.
 */
static void
other_ioctls(scmp_filter_ctx filter, uint32_t a, uint32_t b)
{
	uint32_t differing = a ^ b;

	for (uint32_t bit = 1U << 31; bit; bit >>= 1)
		if (!(differing & bit))
			when(filter, ALLOW, SCMP_SYS(ioctl), 1, bit, ~a & bit);
	for (uint32_t flip = (differing - 1) & differing; flip; flip = (flip - 1) & differing)
		when(filter, ALLOW, SCMP_SYS(ioctl), 1, differing, (a ^ flip) & differing);
}

/* Only the families that a network namespace confines. Of netlink, only the list of interfaces. */
static void
sockets(scmp_filter_ctx filter)
{
	for (uint32_t family = 0; family < AF_NETLINK; family++)
		when(filter,
		    family == AF_UNIX || family == AF_INET || family == AF_INET6 ? ALLOW
		                                                                 : NO_FAMILY,
		    SCMP_SYS(socket), 0, INT_BITS, family);
	check(seccomp_rule_add(filter, ALLOW, SCMP_SYS(socket), 2,
	          SCMP_A0(SCMP_CMP_EQ, AF_NETLINK, 0), SCMP_A2(SCMP_CMP_EQ, NETLINK_ROUTE, 0)),
	    "netlink");
	check(seccomp_rule_add(filter, NO_FAMILY, SCMP_SYS(socket), 2,
	          SCMP_A0(SCMP_CMP_EQ, AF_NETLINK, 0), SCMP_A2(SCMP_CMP_NE, NETLINK_ROUTE, 0)),
	    "netlink");
	check(seccomp_rule_add(
	          filter, NO_FAMILY, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_GT, AF_NETLINK, 0)),
	    "socket");
	when(filter, ALLOW, SCMP_SYS(socketpair), 0, INT_BITS, AF_UNIX);
}

static scmp_filter_ctx
common(uint32_t otherwise)
{
	scmp_filter_ctx filter = seccomp_init(otherwise);

	check(filter ? 0 : -ENOMEM, "seccomp_init");
	if (target != seccomp_arch_native()) {
		check(seccomp_arch_add(filter, target), "the target");
		check(seccomp_arch_remove(filter, SCMP_ARCH_NATIVE), "the target alone");
	}
	check(
	    seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS), "other ABIs");
	check(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2), "a binary tree");
	each(filter, REFUSE, always_refused);
	each(filter, SCMP_ACT_NOTIFY, "rename renameat ");
	check(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(renameat2), 1,
	          SCMP_A5(SCMP_CMP_NE, RENAME_UNWATCHED, 0)),
	    "renameat2");
	/* Typing into a terminal. */
	when(filter, REFUSE, SCMP_SYS(ioctl), 1, INT_BITS, TIOCSTI);
	when(filter, REFUSE, SCMP_SYS(ioctl), 1, INT_BITS, TIOCLINUX);
	return filter;
}

static scmp_filter_ctx
strict(void)
{
	/* LeakSanitizer stops its own threads and reads their registers. Nothing may be written. */
	static const uint32_t traces[] = { PTRACE_ATTACH, PTRACE_DETACH, PTRACE_CONT,
		PTRACE_GETREGSET, GET_REGISTERS };
	scmp_filter_ctx filter = common(ABSENT);

	each(filter, ALLOW, strict_allows);
	each(filter, REFUSE, strict_refuses);
	check(seccomp_rule_add(
	          filter, ALLOW, SCMP_SYS(renameat2), 1, SCMP_A5(SCMP_CMP_EQ, RENAME_UNWATCHED, 0)),
	    "renameat2");
	no_flags(filter, SCMP_SYS(clone), NAMESPACES);
	no_flags(filter, SCMP_SYS(unshare), NAMESPACES | TIME_NAMESPACE);
	/* A process may set only its own limits. With init's it could pass for a fault of the host.
	 */
	when(filter, ALLOW, SCMP_SYS(prlimit64), 0, INT_BITS, 0);
	check(seccomp_rule_add(filter, ALLOW, SCMP_SYS(prlimit64), 1, SCMP_A2(SCMP_CMP_EQ, 0, 0)),
	    "prlimit64");
	other_ioctls(filter, TIOCSTI, TIOCLINUX);
	sockets(filter);
	for (size_t i = 0; i < LEN(traces); i++)
		when(filter, ALLOW, SCMP_SYS(ptrace), 0, INT_BITS, traces[i]);
	when(filter, REFUSE, SCMP_SYS(ptrace), 0, INT_BITS, PTRACE_TRACEME);
	when(filter, ALLOW, SCMP_SYS(personality), 0, ~(uint32_t)ADDR_NO_RANDOMIZE, PER_LINUX);
	when(filter, ALLOW, SCMP_SYS(personality), 0, INT_BITS, INT_BITS); /* only asks */
	return filter;
}

static scmp_filter_ctx
compat(void)
{
	scmp_filter_ctx filter = common(ALLOW);

	each(filter, ABSENT, always_absent);
	when(filter, REFUSE, SCMP_SYS(prlimit64), 0, INT_BITS, 1);
	when(
	    filter, NO_FAMILY, SCMP_SYS(socket), 0, INT_BITS, AF_VSOCK); /* no namespace holds it */
	return filter;
}

static void
print(const char *name, scmp_filter_ctx filter)
{
	FILE *bpf = tmpfile();
	struct sock_filter op;

	check(bpf ? seccomp_export_bpf(filter, fileno(bpf)) : -errno, name);
	rewind(bpf);
	printf("static const struct sock_filter %s[] = {\n", name);
	while (fread(&op, sizeof(op), 1, bpf) == 1)
		printf("\t{ %#x, %u, %u, %#x },\n", op.code, op.jt, op.jf, op.k);
	printf("};\n");
	fclose(bpf);
	seccomp_release(filter);
}

/* The rules take their flags and ioctls from this machine's headers, on which these two agree. */
static bool
shares_constants(uint32_t arch)
{
	return arch == SCMP_ARCH_X86_64 || arch == SCMP_ARCH_AARCH64;
}

int
main(int argc, char **argv)
{
	target = argc > 1 ? seccomp_arch_resolve_name(argv[1]) : seccomp_arch_native();
	if (argc > 1 && !(shares_constants(target) && shares_constants(seccomp_arch_native()))) {
		fprintf(stderr,
		    "mkfilter: %s: cross-builds go only between x86_64 and aarch64; "
		    "build on that machine\n",
		    argv[1]);
		return 1;
	}
	check(seccomp_api_set(5), "notifications"); /* whatever the kernel that builds us has */
	printf("/* Made by common/cell/gen/mkfilter.c. */\n");
	print("strict_filter", strict());
	print("compat_filter", compat());
	return fflush(stdout) != 0;
}
