#include "cmd/b-eval/progress.h"

#include "common/ledger/entries.h"

static bool
give_receipt(void *progress, struct arena *arena, int64_t index, struct step *step)
{
	struct progress *p = progress;
	const struct json *entry =
	    entry_read(arena, p->view.entries, p->history.leaves[index].offset, p->view.bytes);
	AUTO_BUF struct buf line = { 0 };

	if (!entry || !step_read(arena, json_get(entry, "receipt"), step))
		return fail_wrap(error_status(), "%s", p->view.path);
	if (!p->witness && json_at(step->record, "decision.grant.ledger.witness")) {
		json_write(&line, json_at(step->record, "decision.grant.ledger"));
		p->witness = json_parse(&p->arena, buf_str(&line));
	}
	if (p->receipts < 0)
		return true;
	line.n = 0;
	json_write(&line, step->envelope);
	buf_putc(&line, '\n');
	return write_all(p->receipts, buf_str(&line)) ||
	    fail_errno("can't write to %s", p->eval->out_path);
}

static bool
give_blob(void *progress, struct digest d, struct buf *out)
{
	struct progress *p = progress;

	return !p->skips_logs && blob_from_store(p->eval, d, out);
}

bool
progress_open(struct progress *p, struct eval *e)
{
	int64_t others;

	*p = (struct progress){ .eval = e, .receipts = -1, .view = { .dir = -1, .entries = -1 } };
	p->evidence = (struct evidence){ &e->suite, &p->history, -1, p, give_receipt, give_blob };
	return ledger_look(&p->view, &p->arena, NULL) &&
	    (history_read(&p->history, p->view.entries, 0, p->view.bytes) ||
	        fail_wrap(error_status(), "%s", p->view.path)) &&
	    evidence_find_plan(&p->evidence, p->view.entries, p->view.bytes, &others);
}

void
progress_close(struct progress *p)
{
	if (!p->eval)
		return;
	close_fd(&p->view.dir);
	close_fd(&p->view.entries);
	close_fd(&p->receipts);
	history_free(&p->history);
	arena_free(&p->arena);
}

bool
tasks_visit(const struct eval *e, struct progress *p, task_visitor *visit, void *context)
{
	AUTO_ENTRIES struct entry_reader in = { .fd = e->spool, .end = e->spool_size };
	AUTO_ARENA struct arena arena = { 0 };
	struct entry_line line;
	enum entry_result result;

	for (; (result = entries_next(&in, &line)) == ENTRY_READ; arena_reset(&arena)) {
		const struct json *task = json_parse(&arena, line.text);
		struct trials trials = { 0 };

		if (!task ||
		    (p && !trials_find(&p->evidence, &arena, json_get(task, "public"), &trials)) ||
		    !visit(context, &arena, task, &trials))
			return false;
	}
	return result == ENTRY_END;
}
