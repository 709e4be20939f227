/*
 * usage: cell-syscall CALL [ARGUMENT ...]
 *
 * Make one raw system call, and print "ok" or the name of its error. CALL is a name or a number.
 * An argument is a sum of numbers and of the constants below, such as TIOCSTI+HIGH.
 */
#include <errno.h>
#include <linux/netlink.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/base.h"

#define NAMED(constant) #constant, constant

static const struct {
	const char *name;
	uint64_t value;
} constants[] = {
	{ "HIGH", 0xdeadULL << 32 }, /* bits that the kernel drops from an int */
	{ "CLONE_NEWTIME", 0x80 },
	{ NAMED(CLONE_NEWUSER) },
	{ NAMED(CLONE_NEWNS) },
	{ NAMED(CLONE_NEWPID) },
	{ NAMED(CLONE_NEWNET) },
	{ NAMED(CLONE_NEWIPC) },
	{ NAMED(CLONE_NEWUTS) },
	{ NAMED(CLONE_NEWCGROUP) },
	{ NAMED(CLONE_FILES) },
	{ NAMED(SIGCHLD) },
	{ NAMED(TIOCSTI) },
	{ NAMED(TIOCLINUX) },
	{ NAMED(TIOCGWINSZ) },
	{ NAMED(TIOCMGET) },
	{ NAMED(TCGETS) },
	{ NAMED(AF_UNIX) },
	{ NAMED(AF_INET) },
	{ NAMED(AF_NETLINK) },
	{ NAMED(AF_PACKET) },
	{ NAMED(AF_VSOCK) },
	{ NAMED(AF_ALG) },
	{ NAMED(SOCK_DGRAM) },
	{ NAMED(NETLINK_ROUTE) },
	{ NAMED(NETLINK_KOBJECT_UEVENT) },
	{ NAMED(PTRACE_TRACEME) },
	{ NAMED(PTRACE_POKEDATA) },
	{ NAMED(PTRACE_ATTACH) },
	{ NAMED(READ_IMPLIES_EXEC) },
};

static uint64_t
term(const char *word)
{
	char *end;

	for (size_t i = 0; i < LEN(constants); i++)
		if (streq(word, constants[i].name))
			return constants[i].value;

	uint64_t value = strtoull(word, &end, 0);
	if (*end) {
		fprintf(stderr, "cell-syscall: %s: not a number or a known constant\n", word);
		exit(2);
	}
	return value;
}

static uint64_t
sum(char *text)
{
	uint64_t total = 0;

	for (const char *word; (word = strsep(&text, "+"));)
		total += term(word);
	return total;
}

int
main(int argc, char **argv)
{
	uint64_t a[6] = { 0 };
	pid_t self = getpid();

	if (argc < 2 || argc > 2 + (int)LEN(a))
		return 2;
	for (int i = 2; i < argc; i++)
		a[i - 2] = sum(argv[i]);

	long number = seccomp_syscall_resolve_name(argv[1]);
	long result =
	    syscall(number < 0 ? (long)term(argv[1]) : number, a[0], a[1], a[2], a[3], a[4], a[5]);
	if (getpid() == self) /* and not a child made by the call */
		puts(result < 0 ? strerrorname_np(errno) : "ok");
	return 0;
}
