#include "cmd/b-admit/scan.h"

bool
scan_gate(const struct admit *a UNUSED, const struct record *r, struct json *inputs UNUSED)
{
	const struct json *argv = json_at(r->json, "decision.grant.admit.scanner");

	return json_count(argv) == 0 || fail(STATUS_UNSEALED, "can't run the policy's scanner");
}
