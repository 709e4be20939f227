/* The first bytes of a tunnel: a ClientHello and the server that it names. */
#include "cmd/b-broker/mint.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena UNUSED, struct str input)
{
	hello_read(input, &(struct host){ "example.org", HTTPS_PORT });
}
