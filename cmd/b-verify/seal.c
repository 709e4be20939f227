/* What the signed evidence adds up to. */
#include "cmd/b-verify/verify.h"
#include "common/egress/calls.h"
#include "common/record/cell.h"

static bool
is_brokered(const struct json *record)
{
	return streq(json_text_at(record, "run.egress.mode"), "broker");
}

static const char *
walls_flaw(struct arena *arena, const struct json *isolation)
{
	for (size_t i = 0; i < WALL_COUNT; i++) {
		const char *state =
		    json_to_text(json_get(json_get(isolation, "walls"), wall_names[i]));

		if (streq(state, "waived"))
			return arena_printf(arena, "the policy waived the %s wall", wall_names[i]);
		if (!streq(state, "observed") && !streq(state, "reported"))
			return arena_printf(arena, "the %s wall was not up", wall_names[i]);
	}
	if (!streq(json_text_at(isolation, "seccomp.profile"), "strict"))
		return "the seccomp profile was not the strict one";
	return NULL;
}

const char *
seal_flaw(struct arena *arena, const struct json *record)
{
	const struct json *isolation = json_at(record, "run.isolation");

	if (!isolation)
		return "nothing is known of the run";
	if (is_brokered(record) && !streq(json_text_at(record, "run.egress.broker"), "ok"))
		return "the broker died, or its log was lost";
	if (is_brokered(record) &&
	    (json_at(record, "run.egress.lost") || !egress_is_whole(json_at(record, "run.egress"))))
		return "not every call is accounted for";
	if (!is_brokered(record) && !streq(json_text_at(record, "run.egress.mode"), "none"))
		return "the run had the host's network";

	const char *flaw = walls_flaw(arena, isolation);
	if (flaw || !json_at(record, "run.vm"))
		return flaw;
	flaw = walls_flaw(arena, json_at(record, "run.vm.qemu.isolation"));
	return flaw ? arena_printf(arena, "in QEMU's own cell, %s", flaw) : NULL;
}

struct json *
verified_section(struct arena *arena, const struct receipt *r)
{
	struct json *v = json_new(arena, JSON_OBJECT),
	            *unpinned = json_set_new(v, "unpinned", JSON_ARRAY);
	const struct json *shared = json_at(r->record, "run.system.shared"),
	                  *caches = json_at(r->record, "run.caches");
	bool ran = json_is_true(json_at(r->record, "run.started"));

	bool may_have_run = ran || streq(json_text_at(r->record, "run.end"), "lost");

	json_set_text(v, "key", r->signer.key.id);
	json_set_digest(v, "receipt", r->digest);
	json_set_text(v, "status", status_name(r->status));
	json_set_text(v, "seal",
	    !may_have_run                     ? "none"
	        : seal_flaw(arena, r->record) ? "broken"
	        : is_brokered(r->record)      ? "mediated"
	                                      : "held");
	for (size_t i = 0; ran && i < json_count(shared); i++)
		json_push(unpinned, json_item(shared, i));
	for (size_t i = 0; ran && i < json_count(caches); i++) {
		const char *name = json_text_at(json_item(caches, i), "name");

		json_push_text(unpinned, arena_printf(arena, "cache:%s", name ? name : "?"));
	}
	if (ran && !streq(json_text_at(r->record, "run.egress.mode"), "none"))
		json_push_text(unpinned, "network");
	if (r->signer.certified) {
		const struct certificate *c = &r->signer.certificate;
		struct json *section = json_set_new(v, "certificate", JSON_OBJECT);

		json_set_text(section, "issuer", c->issuer.id);
		json_set_text(section, "name", c->name);
		json_set_text(section, "from", timestamp(c->from).s);
		json_set_text(section, "until", timestamp(c->until).s);
	}
	if (r->logged) {
		struct json *ledger = json_set_new(v, "ledger", JSON_OBJECT);

		json_set(ledger, "origin", json_string(arena, r->checkpoint.origin));
		json_set_int(ledger, "index", r->index);
		json_set_int(ledger, "size", r->checkpoint.size);
	}
	return v;
}
