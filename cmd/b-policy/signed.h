/*
 * Signed policies and manifests; b-policy-sign(1) has the formats. A failure's text is its cause,
 * then "; " and its cure, which `check` takes apart again.
 */
#pragma once

#include "cmd/b-policy/policy.h"
#include "common/store/state.h"

enum {
	LINEAGE_NAME_MAX = 255,
	SIGNED_FILE_MAX = 256 * KiB
};

/* What can be signed. Each has its own payload type, so none can pass for another. */
struct subject {
	const char *word, *type;
	const char *suffix; /* after the policy's path */
	const char *verb;   /* that makes it */
};

extern const struct subject policy_subject, manifest_subject;

/* Statements of one subject and name replace each other, in the order of their serials. */
struct statement {
	const struct subject *subject;
	const char *path, *name;
	int64_t serial, time;
	struct digest sha256; /* of the policy, or of `files` */
	struct json *files;   /* a manifest's */
	struct digest file;   /* of the envelope, as it is on disk */
	struct signer signer;
};

/* statement.c */
const char *statement_path(const struct policy *, const struct subject *);
bool statement_write(struct arena *, const struct statement *, const struct signing_key *);
/* The one beside the policy, if a key of this trust signed it. Fails with STATUS_REFUSED. */
bool statement_read(
    const struct policy *, const struct subject *, const struct trust *, struct statement *);
/* {key, name, serial}, for a record or a notice. */
struct json *statement_describe(struct arena *, const struct statement *);

/* marks.c: the newest statement of each name that this host has accepted. */
#define POLICY_STATE "policy"
#define MARKS_STATE POLICY_STATE "/marks"
/* Its serial, or 0. */
int64_t mark_serial(struct arena *, const struct subject *, const char *name);
/* Is this the marked one, or newer? With `raise`, a newer one is logged and marked. */
bool mark_admits(struct arena *, const struct statement *, bool raise);
void marks_describe(struct buf *, struct arena *);
/* Open the state and lock its POLICY_STATE. Closing the descriptor unlocks it. */
int policy_state_lock(struct state *);

/* requirement.c */
enum scope {
	SCOPE_SYSTEM,
	SCOPE_USER,
	SCOPE_COUNT
};

#define SYSTEM_DIR "/etc/bulkhead"
#define REQUIREMENT_FILE "require.json"

struct requirement {
	const char *path;
	bool in_force, manifest;
	struct trust trust;
};

/* One that can't be understood fails with STATUS_UNSEALED, and is in force. */
bool requirement_load(struct arena *, enum scope, struct requirement *);
struct json *requirement_json(struct arena *, const struct requirement *);

/* pins.c: a manifest's `files`. */
struct json *pins_make(const struct policy *);
/* Are the tools the pinned ones? Unless `thorough`, a file that is as it was is not read again. */
bool pins_hold_for_tools(struct arena *, const struct statement *, bool thorough);
/* Put each scanner's digest in its grants, for b-admit. If `thorough`, compare it now too. */
bool pins_give_to_grants(struct policy *, const struct statement *, bool thorough);
/* The first word of admit.scanner in the rule's grant, or NULL. */
const char *rule_scanner(const struct rule *);

/* guests.c: pin each of these deployment files in `files`, once its images are seen to match. */
bool guests_pin(struct json *files, const struct json *paths);
/* If the manifest pins any, list them in every grant, for b-vm. */
bool guests_give_to_grants(struct policy *, const struct statement *);

/* The verbs, which take main()'s argv. */
int sign_main(char **argv);
int manifest_main(char **argv);
int require_main(char **argv);
