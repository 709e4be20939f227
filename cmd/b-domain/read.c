/* The receiver reads its messages as JSON Lines. */
#include "cmd/b-domain/inbox.h"
#include "cmd/b-domain/subject.h"
#include "cmd/b-domain/verbs.h"
#include "common/base/signals.h"

enum {
	FLAG_TAKE = FLAG_LONG,
	FLAG_AFTER
};

static const struct flag flags[] = {
	{ FLAG_TAKE, "take", NULL, "remove each message once it is printed" },
	{ FLAG_AFTER, "after", "N", "only those with a higher number" },
	{ 'f', "follow", NULL, "wait for more" },
	{ 0 },
};

struct reader {
	struct subject subject;
	const char *name;
	int64_t after;
	bool take, follow;
};

static bool
pass_on(struct reader *r, const struct inbox *box, int64_t number)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf line = { 0 };
	struct json *envelope;

	if (!journal_read(&r->subject.journal) || !journal_thawed(&r->subject.journal) ||
	    !inbox_get(box, &arena, number, &envelope))
		return false;
	if (!envelope)
		return true;
	json_write(&line, envelope);
	buf_putc(&line, '\n');
	r->after = number;
	return (write_all(1, buf_str(&line)) || fail_errno("standard output")) &&
	    (!r->take || inbox_remove(box, number));
}

static bool
read_waiting(struct reader *r)
{
	AUTO_INBOX struct inbox box = INBOX_CLOSED;
	struct subject *s = &r->subject;

	if (!subject_load(s, r->name) || !journal_thawed(&s->journal) ||
	    !subject_list(s, r->name, &box))
		return false;
	if (r->take && !inbox_claim(&box))
		return r->follow ||
		    fail(STATUS_REFUSED, "another process is taking the messages of %s; try again",
		        r->name);
	for (size_t i = 0; i < box.n && !signal_caught(); i++)
		if (box.numbers[i] > r->after && !pass_on(r, &box, box.numbers[i]))
			return false;
	return true;
}

static int
read_all(struct reader *r)
{
	if (!signals_catch() || !subject_look(&r->subject, r->name))
		return cli_failure();

	AUTO_CLOSE int watch = r->follow ? history_watch(&r->subject) : -1;
	do {
		if (!read_waiting(r))
			return cli_failure();
	} while (r->follow && history_wait(watch));
	return signal_caught() && !r->follow ? STATUS_FAILED : STATUS_OK;
}

int
inbox_main(char **argv)
{
	struct cli cli = { .tool = "b-domain",
		.verb = "inbox",
		.usage =
		    "usage: b-domain inbox [flags] NAME\n"
		    "Print the messages that wait for a domain, as JSON Lines, the oldest first.",
		.tables = { flags } };
	struct reader r = { .subject = NO_SUBJECT };

	cli_start(&cli, argv);
	for (int flag; (flag = cli_next(&cli));) {
		r.take |= flag == FLAG_TAKE;
		r.follow |= flag == 'f';
		r.after = flag == FLAG_AFTER ? cli_number(&cli, 0, JSON_INT_MAX) : r.after;
	}
	if (cli.count != 1)
		cli_misuse(&cli, "give one name");
	r.name = cli.operands[0];

	int status = read_all(&r);
	subject_close(&r.subject);
	return status;
}
