#include "common/domain/quarantine.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/domain/journal.h"
#include "common/ledger/ledger.h"

#define RELEASED "domains/.released"

/* By what was signed and not by nonce, since a receipt from elsewhere could claim any. */
static struct hex
mark_of(const struct json *record)
{
	return digest_hex(digest_of_json(json_get(record, "events")));
}

static bool
is_released(const struct state *state, const struct json *record)
{
	char path[sizeof(RELEASED "/") + sizeof(struct hex)];

	snprintf(path, sizeof(path), RELEASED "/%s", mark_of(record).s);
	return faccessat(state->fd, path, F_OK, 0) == 0;
}

bool
quarantine_lifted(const struct state *state, const struct json *record)
{
	return !json_at(record, "run.quarantined") || is_released(state, record) ||
	    fail(STATUS_REFUSED,
	        "the run is quarantined; an operator can let its outputs go with b-domain release");
}

bool
outputs_may_leave(const struct state *state, struct arena *arena, const struct json *record)
{
	const char *name = json_text_at(record, "decision.domain.name");
	AUTO_JOURNAL struct journal journal = JOURNAL_CLOSED;
	struct domain d;

	if (!name || is_released(state, record))
		return quarantine_lifted(state, record);

	AUTO_CLOSE int domains = openat(state->fd, "domains", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (!quarantine_lifted(state, record))
		return false;
	if (domains < 0 || !domain_load(domains, arena, name, &d))
		return domains < 0 ||
		    error_status() == STATUS_INVALID; /* it is gone, or never was here */
	return journal_open(&journal, domains, d.root) && journal_read(&journal) &&
	    journal_thawed(&journal);
}

bool
quarantine_release(
    const struct domains *all, const struct json *record, struct digest receipt, const char *reason)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct json *notice = event_new(&arena, "release", json_text_at(record, "context.domain"));

	if (is_released(all->state, record))
		return true;
	json_set_digest(notice, "receipt", receipt);
	json_set_text(notice, "reason", reason);

	AUTO_CLOSE int dir = state_dir(all->state, RELEASED);
	return dir >= 0 && state_notice(all->state, "release", notice) &&
	    (file_put(dir, mark_of(record).s, str(""), 0600, PUT_SYNC) ||
	        fail_errno("%s/" RELEASED, all->state->path));
}
