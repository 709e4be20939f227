/* One call, from its proposal to a receipt that b-verify has checked. */
#include <errno.h>
#include <fcntl.h>

#include "cmd/b-mcp/serve.h"
#include "common/approval/roll.h"
#include "common/authority/fixed.h"

#define UNUSABLE "the layer can't be used; b-mcp discard empties it"

/* Such a file is no part of the layer, and can't be admitted with it. Only b-canon can tell. */
static bool
is_outside(const struct server *v, struct arena *arena, const struct json *arguments)
{
	const char *path = json_text_at(arguments, "path");
	struct stages s = { .arena = arena };
	AUTO_BUF struct buf line = { 0 };

	if (!path || (*path != '/' && *path != '~'))
		return false;

	struct json *words = stages_add(&s, "b-canon -q --op inspect -C");
	json_push_text(words, v->options.dir ? v->options.dir : ".");
	json_push_text(words, path);

	const struct json *record =
	    stages_ask(&s, str(""), false, &line) ? json_parse(arena, buf_str(&line)) : NULL;
	stages_wait(&s);
	return json_get(record, "request") && outside_path(arena, record);
}

/* For a call that does not start from the layer, since --from would have brought them. */
static bool
take_labels(struct server *v, struct arena *arena)
{
	struct receipt r;

	if (!head_load(&v->head, arena, &r))
		return fail_wrap(error_status(), UNUSABLE);
	v->labels |= labels_gathered(r.record);
	return true;
}

static bool
propose(struct server *v, struct stages *s, const struct json *proposal, bool layered,
    struct buf *receipt)
{
	AUTO_BUF struct buf line = { 0 };
	struct json *words = stages_add_canon(s, &v->options, v->labels);

	if (layered) {
		json_push_text(words, "--fold");
		json_push_text(words, arena_printf(s->arena, "--from=%s", v->head.path));
	}
	words = stages_add(s, "b-policy -q");
	words_add(words, v->options.policy);
	words_add(words, v->options.grant);
	stages_add(s, "b-admit -q");
	if (roll_exists())
		stages_add(s, TOKEN_STAGE);
	stages_add(s, "b-ledger begin -q");
	stages_add(s, "b-cell -q");
	stages_add(s, "b-seal -q");
	stages_add(s, "b-ledger append -q");
	rpc_put(&line, proposal);
	if (stages_ask(s, buf_str(&line), true, receipt))
		return true;
	if (layered && error_status() != STATUS_REFUSED && strstr(error_text(), "b-canon: --f"))
		error_wrap(error_status(), UNUSABLE);
	return false;
}

static const struct json *
verify(struct arena *arena, const struct json *keys, struct str receipt)
{
	struct stages s = { .arena = arena };
	AUTO_BUF struct buf line = { 0 };

	words_add(stages_add(&s, "b-verify -q --require seal=any"), keys);
	if (!stages_ask(&s, receipt, false, &line))
		return NULL;
	stages_wait(&s);
	return json_parse(arena, buf_str(&line));
}

/* No sync: the ledger has the durable copy. */
static void
save(const struct server *v, struct arena *arena, const struct json *record, struct str receipt)
{
	const char *id = json_text_at(record, "verified.receipt");
	AUTO_CLOSE int dir = state_dir(&v->head.store.state, "receipts");

	if (id && !file_put(dir, arena_printf(arena, "%s.json", id), receipt, 0644, 0))
		say("can't save receipt %s: %s", id, strerror(errno));
	if (v->options.receipts && !write_all(v->options.receipts_fd, receipt))
		say("%s: %s", v->options.receipts, strerror(errno));
}

static bool
apply(const struct server *v, struct arena *arena, struct str receipt, struct outcome *o)
{
	struct stages s = { .arena = arena };
	AUTO_BUF struct buf line = { 0 };

	json_push_text(stages_add(&s, "b-export -q --apply --no-controls -C"), v->head.workspace);
	if (!stages_ask(&s, receipt, false, &line))
		return false;
	stages_wait(&s);
	o->notice = s.said;

	const char *reason = json_text_at(json_parse(arena, buf_str(&line)), "reason");
	return !reason || fail(STATUS_REFUSED, "%s", reason);
}

/* A call that changed nothing leaves the layer as it is, whatever its verdict was. */
static bool
keep(struct server *v, struct arena *arena, struct str receipt, struct outcome *o)
{
	const struct json *run = json_get(o->record, "run");
	const char *root = json_text_at(run, "outputs.root");
	AUTO_MANIFEST struct manifest changes = { 0 };

	if (!root || streq(root, digest_hex(digest_of(str(""))).s) ||
	    (o->tool != TOOL_RUN && json_to_int(json_get(run, "exit"), 1) != 0))
		return true;
	if (o->outside || outside_path(arena, o->record))
		return fail(STATUS_REFUSED, "only files of the workspace can be written");
	if (json_get(run, "quarantined") || streq(json_text_at(run, "end"), "frozen"))
		return fail(STATUS_REFUSED, "the run is quarantined, or a freeze ended it");
	if (!changes_load(&v->head.store, o->record, &changes))
		return false;
	if ((o->refresh = changes_only_refresh(&v->head.store, o->record, &changes)))
		return true;
	if (v->apply)
		return apply(v, arena, receipt, o);
	return changes_fit(&v->head.store, o->record, &changes) &&
	    head_move(&v->head, arena, receipt, o->record);
}

static struct json *
run(struct server *v, struct stages *s, enum tool tool, const struct json *arguments)
{
	struct arena *arena = s->arena;
	struct outcome o = { tool, .offset = json_to_int(json_get(arguments, "offset"), 0) };
	AUTO_BUF struct buf receipt = { 0 };

	if (!head_lock(&v->head))
		return result_of_failure(arena);

	bool layered = !v->apply && head_exists(&v->head);
	o.outside = layered && is_outside(v, arena, arguments);
	if ((o.outside && !take_labels(v, arena)) ||
	    !propose(
	        v, s, tool_proposal(tool, arena, arguments), layered && !o.outside, &receipt) ||
	    !(o.receipt = json_parse(arena, buf_str(&receipt))) ||
	    !(o.record = verify(arena, NULL, buf_str(&receipt))))
		return result_of_failure(arena);
	if (s->said)
		say("%s", s->said);
	save(v, arena, o.record, buf_str(&receipt));
	v->labels |= labels_gathered(o.record);
	if (!keep(v, arena, buf_str(&receipt), &o))
		o.trouble = arena_printf(arena, "its changes were not kept: %s", error_text());
	return result_of_call(v, arena, &o);
}

static bool
find_receipt(
    const struct server *v, struct arena *arena, const struct json *arguments, struct buf *text)
{
	const struct json *given = json_get(arguments, "receipt");
	struct digest id;

	if (json_is(given, JSON_STRING) && !(given = json_parse(arena, given->string)))
		return fail_wrap(STATUS_INVALID, "receipt");
	if (given) {
		rpc_put(text, given);
		return true;
	}
	if (!digest_parse_typed(json_get(arguments, "receipt_id")->string, &id))
		return fail(STATUS_INVALID, "receipt_id must be 64 hexadecimal digits");
	return file_read(v->head.store.state.fd,
	           arena_printf(arena, "receipts/%s.json", digest_hex(id).s), LINE_LIMIT, text) ||
	    fail(STATUS_INVALID, "no receipt here has that id; give the whole receipt");
}

static struct json *
check(const struct server *v, struct arena *arena, const struct json *arguments)
{
	AUTO_BUF struct buf text = { 0 };
	const struct json *record;

	return find_receipt(v, arena, arguments, &text) &&
	        (record = verify(
	             arena, json_get(arguments, "receipt") ? v->keys : NULL, buf_str(&text)))
	    ? result_of_check(arena, record)
	    : result_of_failure(arena);
}

struct json *
call_perform(struct server *v, struct stages *s, enum tool tool, const struct json *given)
{
	struct json *arguments = json_new(s->arena, JSON_OBJECT);

	if (!tool_takes(tool, given, arguments))
		return result_of_failure(s->arena);

	struct json *result =
	    tool == TOOL_VERIFY ? check(v, s->arena, arguments) : run(v, s, tool, arguments);
	close_fd(&v->head.lock);
	return result;
}
