/* b-verify without its command line, for the harnesses of what it reads. */
#pragma once

#include "cmd/b-verify/bundle.h"
#include "cmd/b-verify/verify.h"
#include "t/fuzz/lib/fuzz.h"

static inline void
verifier_start(struct verifier *v)
{
	*v = (struct verifier){ .trust = *test_trust() };
	wants_start(&v->wants);
	v->checkpoints = json_new(&v->wants.arena, JSON_ARRAY);
}

static inline void
verifier_end(struct verifier *v)
{
	struct findings findings = { 0 };

	steps_check(&v->steps, true, &findings);
	buf_free(&findings.reason);
	buf_free(&v->steps.ends);
	buf_free(&v->steps.links);
	arena_free(&v->wants.arena);
}

/* The bundle may be NULL. */
static inline void
verify_line(struct verifier *v, struct arena *arena, struct line line, struct open_bundle *in)
{
	struct record r = { .arena = arena, .line = line };
	AUTO_BUF struct buf text = { 0 };

	judge(v, &r);
	if (in)
		bundle_annotate(in, &r);
	MUST(r.status != STATUS_OK || json_get(r.json, "verified"));
	steps_add(&v->steps, r.json);
	wants_note_subjects(&v->wants, &r);
	summary_for_people(&text, arena, r.json);
	must_be_harmless(buf_str(&text));
	text.n = 0;
	json_write(&text, r.json);
	MUST(utf8_valid(buf_str(&text)));
}
