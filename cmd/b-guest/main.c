#include <signal.h>
#include <sys/reboot.h>
#include <termios.h>
#include <unistd.h>

#include "cmd/b-guest/guest.h"
#include "common/base/cli.h"

int
main(int argc UNUSED, char **argv)
{
	struct cli cli = {
		.tool = "b-guest",
		.usage = "usage: b-guest\n"
		         "Be the init of b-vm's guest. It is not for running by hand.",
	};
	static struct guest guest;

	cli_start(&cli, argv);
	while (cli_next(&cli))
		continue;
	/* In a container, or in any other system, its mounts would do harm. */
	if (getpid() != 1 || !streq(argv[0], "/b-guest") || access("/modules", F_OK) < 0)
		cli_misuse(&cli, "this runs only as the init of a guest; use b-vm");
	signal(SIGPIPE, SIG_IGN);
	for (bool ok = guest_boot(&guest); ok;)
		ok = serve_order(&guest);
	cli_failure();
	tcdrain(STDERR_FILENO);
	return reboot(RB_AUTOBOOT); /* at which QEMU exits */
}
