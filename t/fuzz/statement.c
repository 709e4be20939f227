/* A policy's signature or manifest, and what a host requires of those. */
#include <stdlib.h>

#include "cmd/b-policy/signed.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	struct policy policy = { .arena = arena,
		.file = arena_printf(arena, "%s/p", scratch_path()) };
	struct requirement requirement;
	struct statement s;
	int dir = scratch();

	scratch_put(dir, "p" SIGNATURE_SUFFIX, input);
	scratch_put(dir, "p" MANIFEST_SUFFIX, input);
	if (statement_read(&policy, &policy_subject, test_trust(), &s) ||
	    statement_read(&policy, &manifest_subject, test_trust(), &s))
		must_round_trip(arena, statement_describe(arena, &s));

	setenv("BULKHEAD_HOME", scratch_path(), 1);
	scratch_put(dir, POLICY_STATE "/" REQUIREMENT_FILE, input);
	requirement_load(arena, SCOPE_USER, &requirement);
	MUST(requirement.in_force);
	free(requirement.trust.keys);
}
