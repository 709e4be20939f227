#pragma once

#include "common/base/cli.h"
#include "common/json/words.h"
#include "common/ledger/history.h"
#include "common/range/claim.h"

/* What --require has asked for. */
struct wants {
	struct json *hosts; /* NULL for any */
	struct arena arena;
	const char *seal, *cwd, *git, *challenge;
	int64_t approvals;
	bool chain, first_attempt, witness, witnessed_attempt, vm, kvm;
	struct json *policies, *sources, *commands, *tasks, *domains, *origins, *graders,
	    *benchmarks, *deployments; /* one of each list must match */
	bool has_range;
	struct bounds range;
	struct json *witnesses, *subjects; /* all must */
};

/* Runs that started from the trees of others. A zeroed one knows of none. */
struct steps {
	struct buf ends, links;
	bool overflowed;
};

struct verifier {
	struct trust trust;
	bool trusts_host;
	struct json *approvers; /* from --approvers, or NULL */
	struct wants wants;
	const char *ledger;       /* --ledger */
	struct json *checkpoints; /* the text of each --checkpoint */
	struct history *history;  /* the leaves that receipts are checked against, if any */
	bool text;
	struct steps steps;
	int64_t count;   /* what --count asked for, or 0 */
	struct buf seen; /* for that, the start of each receipt's digest */
};

/* What is known of a receipt beyond its own bytes. */
struct standing {
	int64_t index; /* in the ledger, or -1 */
	struct witnessing witnessed, attempt_witnessed;
	const struct task *task;       /* these two only with a history */
	const struct attempt *attempt; /* the one that the receipt names */
	bool in_suite;                 /* it is checked as a part of a score */
};

/* What is wrong with the input as a whole: the first of the worst. A zeroed one has nothing. */
struct findings {
	enum status status;
	struct buf reason;
};

/* findings.c: say the last failure, and note it. */
void findings_add(struct findings *);
/* As one more record, so that a report shows it. Returns its status. */
int findings_print(const struct findings *, bool text);

/* judge.c: the work on one line, on any thread. */
void judge(void *verifier, struct record *);

/* wants.c */
void wants_start(struct wants *);
/* Take the value of --require. */
void wants_add(struct wants *, const struct cli *);
/* After the last flag. */
void wants_settle(struct wants *, const struct cli *, const struct trust *);

/* require.c: for a record that has its `verified` section. Fails with STATUS_UNSEALED. */
bool wants_met(const struct verifier *, struct record *, const struct standing *);
/* Subjects are looked for among all the receipts; the second says which were not found. */
void wants_note_subjects(struct wants *, const struct record *);
void wants_subjects_found(const struct wants *, struct findings *);
/* A bit for each witness of this name. */
uint32_t witnesses_named(const struct trust *, const char *name);

/* standing.c: load the ledger that --ledger names or a flag needs, if any. */
bool ledger_consult(struct verifier *);
/* Hold leaves to each --checkpoint. */
bool checkpoints_hold(const struct verifier *, struct history *);
bool standing_find(
    const struct verifier *, struct arena *, const struct receipt *, struct standing *);
void standing_write(struct json *verified, const struct verifier *, const struct standing *);

/* seal.c: the `verified` section, worked out from what was signed. */
struct json *verified_section(struct arena *, const struct receipt *);
/* Why the seal is broken, or NULL. */
const char *seal_flaw(struct arena *, const struct json *record);

/* approval.c: for a record that has its `verified` section, to which it adds. */
bool approval_holds(const struct verifier *, struct record *);

/* range.c: take cap=MAX or range=MIN..MAX; and check a receipt, adding to its `verified`. */
void range_add(struct wants *, const struct cli *, struct str text, bool is_cap);
bool range_holds(const struct receipt *);
bool range_met(const struct wants *, const struct json *record);

/* steps.c: what one record can show alone. */
bool step_holds(const struct json *record);
void steps_add(struct steps *, const struct json *record);
/* Say what is wrong with each link. If the chains must be whole, an absent step is wrong too. */
void steps_check(struct steps *, bool whole, struct findings *);

/* text.c: a few lines for people. */
void summary_for_people(struct buf *, struct arena *, const struct json *record);

/* hosts.c */
void hosts_add(struct wants *, const struct cli *, struct str list);
bool hosts_met(const struct wants *, const struct record *);
