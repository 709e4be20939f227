/* usage: confined HOW PLACE FILE. Confine in that way, keeping PLACE, and print what is left. */
#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/walls/landlock.h"

static void
tell(const char *what, int result)
{
	if (result >= 0)
		printf("%s\n", what);
}

int
main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	struct place kept = { open(argv[2], O_PATH), MAY_EDIT };
	struct sockaddr_in any = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };

	if (streq(argv[1], "confine"))
		confine(&kept, 1);
	if (streq(argv[1], "confine_writes"))
		confine_writes(&kept, 1);
	if (streq(argv[1], "confine_with_tcp"))
		confine_with_tcp(&kept, 1);
	tell("place", openat(kept.dir, "new", O_WRONLY | O_CREAT, 0600));
	tell("read", open(argv[3], O_RDONLY));
	tell("write", open(argv[3], O_WRONLY));
	tell("tcp", bind(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&any, sizeof(any)));
	fflush(stdout);
	execl("/bin/echo", "echo", "run", (char *)NULL);
	return 0;
}
