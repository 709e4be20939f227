/* C2SP checkpoints, and the tlog-proof text that ties one leaf to a checkpoint. */
#pragma once

#include "common/crypto/key.h"
#include "common/tlog/merkle.h"

struct checkpoint {
	struct str origin; /* also the name under which the log's key signs */
	int64_t size;
	struct digest root;
};

struct tlog_proof {
	int64_t index;
	struct merkle_path path;
	struct str note; /* the signed checkpoint */
};

void checkpoint_sign(struct buf *note, const struct checkpoint *, const struct signing_key *);
/* Reads the text only; note_verify() checks who signed it. */
bool checkpoint_parse(struct str note, struct checkpoint *);

void proof_write(struct buf *, const struct tlog_proof *);
bool proof_parse(struct str text, struct tlog_proof *);
