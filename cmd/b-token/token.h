/* b-token gets a person's hardware-signed yes or no for an escalated request. */
#pragma once

#include "common/approval/approval.h"
#include "common/approval/roll.h"
#include "common/base/cli.h"
#include "common/record/record.h"
#include "common/store/store.h"

enum {
	LOOK_MS = 50 /* between looks for an answer */
};

struct order {
	char **operands;
	const char *name, *key, *park;
	bool quiet, no, detached, follow, provision, json, accept_clock;
};

/* Each returns main()'s status. */
int filter_main(const struct order *);
int resume_main(const struct order *);
int enroll_main(const struct order *);
int revoke_main(const struct order *);
int list_main(const struct order *);
int status_main(const struct order *);
int show_main(const struct order *);
int message_main(const struct order *);
int sign_main(const struct order *);
int answer_main(const struct order *);

/* request.c: a challenge, and the private values that it names. It is what crosses machines. */
struct request {
	struct json *document;
	const struct json *challenge;
	struct digest digest;
};

bool request_make(
    const struct store *, struct arena *, const struct json *record, struct request *);
bool request_load(struct arena *, int dir, const char *path, struct request *);
/* show.c: for the person who is to sign. It fails if it can't show all. */
bool request_show(const struct request *, struct buf *);
/* On the terminal, or with none on standard error. */
bool request_present(const struct request *);

/* ask.c */
struct question {
	const struct request *request;
	const char *handle; /* a file for ssh-keygen, or our token's device */
	const char *id;     /* of the key that should be there, or NULL */
	bool yes;
};

/* Append the key's assertion. */
bool key_ask(const struct question *, struct buf *);
int64_t wait_of(const struct json *challenge);

/* desk.c: the state's folder for each request that has been put to people. */
struct desk {
	int dir, hold;
};

#define NO_DESK ((struct desk){ -1, -1 })
#define AUTO_DESK __attribute__((cleanup(desk_close)))

/* Keep the stamped line and the request. Until it is closed, it counts as being waited for. */
bool desk_lay(const struct state *, const struct request *, struct str line, struct desk *);
/* It stays open, though nobody waits. */
bool desk_park(const struct desk *);
bool desk_open(const struct state *, struct digest challenge, struct desk *);
bool desk_read_line(const struct desk *, struct buf *);
bool desk_add_answer(const struct desk *, struct str text);
/* Of those that don't count, *trouble keeps the worst reason. */
struct trouble {
	enum status status;
	const char *reason;
};

void desk_count(const struct desk *, struct tally *, struct trouble *);
void trouble_note(struct trouble *, struct arena *, const char *source);
void desk_close(struct desk *);
/* The requests that can still be answered, the oldest first: [ { challenge, waiting, path } ]. */
struct json *desks_list(const struct state *, struct arena *, const struct json *roll);
/* Ask the attached keys in turn, until the tally is settled. */
void desk_ask(
    const struct desk *, const struct request *, bool yes, struct tally *, struct trouble *);

/* book.c: changing the roll. */
struct book {
	const struct state *state;
	int lock;
	struct json *roll;
};

#define AUTO_BOOK __attribute__((cleanup(book_close)))

/* Shut out all other changes, and read it. */
bool book_open(struct book *, const struct state *, struct arena *);
bool book_save(const struct book *);
void book_close(struct book *);
/* Is this request unanswered and unexpired, by a clock that has not been set back? */
bool book_admits(const struct book *, const struct json *record);
/* Use it up and advance the keys' counters, all at once and durably; and then log that. */
bool book_settle(const struct book *, const struct json *record, const struct tally *);
/* A record's approval section. */
/* For an approval that is being given now, by the keys of this roll. */
struct tally live_tally(struct arena *, const struct json *record, const struct json *roll);
struct json *approval_section(const struct tally *);
