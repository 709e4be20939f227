/* Signed notes, checkpoints, proofs of inclusion and requests to a witness. */
#include "common/tlog/note.h"
#include "cmd/b-witness/logs.h"
#include "common/tlog/checkpoint.h"
#include "t/fuzz/lib/fuzz.h"

static void
read_note(struct str text)
{
	struct log log = { .trust = *test_trust() };
	AUTO_BUF struct buf kept = { 0 };
	struct checkpoint c;

	if (checkpoint_verify(text, &log.trust, &c) && c.origin.n < sizeof(log.origin)) {
		memcpy(log.origin, c.origin.p, c.origin.n);
		if (log_signed(&log, text, 1800000000, &kept))
			MUST(note_same_text(text, buf_str(&kept)));
	}
}

void
fuzz(struct arena *arena UNUSED, struct str input)
{
	AUTO_BUF struct buf saved = { 0 };
	struct tlog_proof proof;
	struct extension e;
	struct checkpoint c;

	read_note(input);
	if (proof_parse(input, &proof) && checkpoint_parse(proof.note, &c))
		merkle_includes(c.root, c.size, proof.index, c.root, &proof.path);
	if (extension_parse(input, &e) && checkpoint_parse(e.note, &c))
		merkle_extends(c.root, c.size, c.root, e.old, &e.path);
	checkpoint_load(input_path(input), &saved);
}
