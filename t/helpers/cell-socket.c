/*
 * usage: cell-socket serve|call ADDRESS
 *
 * ADDRESS is a TCP port on the loopback interface, a path, or @NAME for an abstract socket. A
 * server prints its address once it listens (port 0 takes a free one), and greets every caller
 * for a minute. A caller prints the greeting, or the name of its error.
 */
#include <arpa/inet.h>
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/base/file.h"

union address {
	struct sockaddr any;
	struct sockaddr_in tcp;
	struct sockaddr_un local;
};

static socklen_t
parse(const char *text, union address *a)
{
	if (isdigit((unsigned char)*text)) {
		a->tcp = (struct sockaddr_in){ .sin_family = AF_INET,
			.sin_port = htons((uint16_t)strtoul(text, NULL, 10)),
			.sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
		return sizeof(a->tcp);
	}
	a->local = (struct sockaddr_un){ .sun_family = AF_UNIX };
	snprintf(a->local.sun_path, sizeof(a->local.sun_path), "%s", text);
	if (*text == '@')
		a->local.sun_path[0] = '\0';
	return sizeof(a->local);
}

static _Noreturn void
serve(int fd, const char *text, union address *a, socklen_t size)
{
	umask(0);
	alarm(60);
	if (bind(fd, &a->any, size) < 0 || listen(fd, 8) < 0 || getsockname(fd, &a->any, &size) < 0)
		err(2, "%s", text);
	if (a->any.sa_family == AF_INET)
		dprintf(STDOUT_FILENO, "%d\n", ntohs(a->tcp.sin_port));
	else
		dprintf(STDOUT_FILENO, "%s\n", text);
	for (;;) {
		AUTO_CLOSE int caller = accept(fd, NULL, NULL);

		write_all(caller, str("hello"));
	}
}

int
main(int argc, char **argv)
{
	char greeting[sizeof("hello")] = "";
	union address a;

	if (argc != 3)
		errx(2, "usage: cell-socket serve|call ADDRESS");

	socklen_t size = parse(argv[2], &a);
	AUTO_CLOSE int fd = socket(a.any.sa_family, SOCK_STREAM, 0);
	if (streq(argv[1], "serve"))
		serve(fd, argv[2], &a, size);
	puts(connect(fd, &a.any, size) == 0 && read_exact(fd, greeting, sizeof(greeting) - 1)
	        ? greeting
	        : strerrorname_np(errno));
	return 0;
}
