/* A suite's bundle gives one record: its score, once that has been worked out again. */
#include "cmd/b-verify/suite.h"

#include "common/base/error.h"

struct review {
	struct verifier *verifier;
	struct json *verified;
	size_t checkpoints_held;
	const char *unmet; /* the first requirement that a run did not meet */
};

static bool
review_worker(void *review, struct bundle *b)
{
	struct review *w = review;
	struct verifier *v = w->verifier;
	struct checkpoint c;

	v->history = &b->history;
	for (size_t i = 0; i < v->checkpoints->n; i++) {
		struct str note = json_item(v->checkpoints, i)->string;

		if (!checkpoint_parse(note, &c) || !str_eq(c.origin, buf_str(&b->history.origin)))
			continue;
		if (!history_check(&b->history, note, &v->trust))
			return fail_wrap(error_status(), "--checkpoint");
		w->checkpoints_held++;
	}
	return true;
}

/* The suite's seal is the weakest of its runs'. */
static void
gather(struct json *all, const struct json *one)
{
	static const char *const seals[] = { "broken", "mediated", "held" };
	const struct json *unpinned = json_get(one, "unpinned");

	for (size_t i = 0; i < LEN(seals); i++) {
		if (streq(json_text_at(all, "seal"), seals[i]) ||
		    streq(json_text_at(one, "seal"), seals[i])) {
			json_set_text(all, "seal", seals[i]);
			break;
		}
	}
	for (size_t i = 0; i < json_count(unpinned); i++) {
		const char *name = json_to_text(json_item(unpinned, i));

		if (name && !json_has_text(json_get(all, "unpinned"), name))
			json_push_text(json_get(all, "unpinned"), name);
	}
}

static bool
review_receipt(void *review, struct arena *arena, struct receipt *receipt)
{
	struct review *w = review;
	struct record r = { .arena = arena, .json = receipt->record };
	const char *task = json_text_at(r.json, "context.task");
	struct standing standing;

	if (!standing_find(w->verifier, arena, receipt, &standing))
		return false;
	if (!may_have_run(r.json))
		return true;
	standing.in_suite = true;
	gather(w->verified, json_set(r.json, "verified", verified_section(arena, receipt)));
	if (!w->unmet && !wants_met(w->verifier, &r, &standing))
		w->unmet =
		    arena_printf(w->verified->arena, "%.200s: %s", task ? task : "?", error_text());
	return true;
}

static bool
score_met(const struct review *w, const struct json *score)
{
	const struct wants *wants = &w->verifier->wants;
	const char *benchmark = json_text_at(score, "benchmark"),
	           *challenge = json_text_at(score, "challenge");

	if (wants->has_range)
		return fail(STATUS_UNSEALED, "a range proof is required, and a suite has none");
	if (w->unmet)
		return fail(STATUS_UNSEALED, "%s", w->unmet);
	if (w->checkpoints_held < w->verifier->checkpoints->n)
		return fail(STATUS_FORGED, "--checkpoint is of no ledger that the bundle has");
	if (wants->challenge && !streq(wants->challenge, challenge))
		return fail(STATUS_UNSEALED,
		    "another challenge is required: this suite's is %.256s",
		    challenge ? challenge : "absent");
	return !wants->benchmarks->n || json_has_text(wants->benchmarks, benchmark) ||
	    fail(STATUS_UNSEALED, "another benchmark is required: this suite's is %s", benchmark);
}

bool
suite_enter(struct open_suite *s, struct verifier *v, struct tar_reader tar, struct lines *lines)
{
	struct arena *arena = &s->file.arena;
	struct review w = { v, json_new(arena, JSON_OBJECT), 0, NULL };
	struct audit audit = { &v->trust, &w, review_worker, review_receipt, NULL };
	struct signer signer;
	struct digest digest;

	if (v->ledger)
		return fail(STATUS_INVALID,
		    "a suite's bundle has its own leaves; give --checkpoint in place of --ledger");
	json_set_text(w.verified, "seal", "none");
	json_set_new(w.verified, "unpinned", JSON_ARRAY);

	struct json *score = suite_file_open(&s->file, tar)
	    ? suite_verify(&s->file, &audit, &signer, &digest)
	    : NULL;
	v->history = NULL;
	if (!score)
		return false;
	json_set_text(w.verified, "key", signer.key.id);
	json_set_digest(w.verified, "receipt", digest);
	json_set_text(w.verified, "status", status_name(STATUS_OK));
	s->record = json_new(arena, JSON_OBJECT);
	json_set_int(s->record, "v", RECORD_VERSION);
	json_set_text(s->record, "status", status_name(STATUS_OK));
	json_set(s->record, "score", score);
	json_set(s->record, "verified", w.verified);
	if (!score_met(&w, score)) {
		s->status = error_status();
		s->reason = arena_str(arena, str(error_text()));
	}
	*lines = (struct lines){ .fd = tar.fd,
		.documents = true,
		.at = s->file.score.offset,
		.end = s->file.score.offset + s->file.score.size };
	return true;
}

void
suite_judge(const struct open_suite *s, struct record *r)
{
	r->json = json_copy(r->arena, s->record);
	if (!s->reason)
		return;
	error_set(s->status, "%s", s->reason);
	record_worsen(r);
}

void
suite_leave(struct open_suite *s)
{
	if (s->file.arena.chunks)
		suite_file_close(&s->file);
	s->record = NULL;
	s->reason = NULL;
}
