/* Files of the state directory: a domain, its root's history, and a stored secret. */
#include "common/domain/domain.h"
#include "common/domain/guard.h"
#include "common/domain/journal.h"
#include "common/secret/vault.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	AUTO_JOURNAL struct journal journal = JOURNAL_CLOSED;
	int dir = scratch();
	struct domain domain;
	struct secret secret;

	scratch_put(dir, "team/domain.json", take_field(arena, &input));
	scratch_put(dir, "team/" JOURNAL, take_field(arena, &input));
	scratch_put(dir, "SAMPLE", input);
	if (secret_load(dir, arena, "SAMPLE", &secret)) {
		secret_is_for(&secret, &(struct host){ "example.org", HTTPS_PORT });
		secret_grant(&secret, NULL);
	}
	if (!domain_load(dir, arena, "team", &domain))
		return;
	must_round_trip(arena, domain_to_json(arena, &domain));
	if (!journal_open(&journal, dir, "team") || !journal_read(&journal))
		return;
	journal_thawed(&journal);
	journal_labels(&journal, &domain);
	journal_recent(&journal, arena, 8);

	static struct memory memory;
	if (memory_from_json(json_get(journal.state, "guard"), &memory))
		MUST(memory_from_json(memory_to_json(arena, &memory), &memory));
}
