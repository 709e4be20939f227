/* The broker's answer to b-file. A file stands in for the socket. */
#include <sys/socket.h>
#include <unistd.h>

#include "cmd/b-file/fetch.h"
#include "common/base/file.h"
#include "t/fuzz/lib/fuzz.h"

static struct str answer;

#define socket(...) dup(input_fd(answer))
#define connect(fd, address, size) ((void)(address), 0)
#define read_rest(...) true
#define write_all(fd, data) (exact(&copies, data).p != NULL)

static struct arena copies;

#include "cmd/b-file/fetch.c" /* NOLINT(bugprone-suspicious-include): for the sake of those */

void
fuzz(struct arena *arena UNUSED, struct str input)
{
	answer = input;
	fetch("GET", "https://example.org/");
	arena_reset(&copies);
}
