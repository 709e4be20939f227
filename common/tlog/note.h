/* C2SP signed notes, with Ed25519 keys. */
#pragma once

#include "common/crypto/key.h"

enum {
	NOTE_MAX = 128 * KiB
};

/* Not empty; printable ASCII with no space and no plus sign. */
bool note_name_ok(struct str name);
/* Append a note: the text, which ends in a newline, and one signature under this name. */
void note_sign(struct buf *, struct str text, struct str name, const struct signing_key *);
/* Find a note's text, whoever signed it. */
bool note_text(struct str note, struct str *text);
/* Did a trusted key sign it under this name, and does no signature of theirs fail? */
bool note_verify(struct str note, struct str name, const struct trust *);
