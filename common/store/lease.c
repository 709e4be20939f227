#include "common/store/lease.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

int
lease_hold(const struct state *state, const char *nonce)
{
	char path[sizeof(LEASES "/") + sizeof(struct token)];

	snprintf(path, sizeof(path), LEASES "/%s", nonce);

	/* Its time says when the run began: all that is stored from now on may be the run's. */
	AUTO_CLOSE int fd = openat(state->fd, path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && flock(fd, LOCK_SH) == 0 && futimens(fd, NULL) == 0 ? take_fd(&fd) : -1;
}

void
lease_end(int *lease)
{
	if (*lease >= 0) {
		futimens(*lease, NULL);
		flock(*lease, LOCK_UN); /* a child may still have the descriptor */
	}
	close_fd(lease);
}
