/* Several workers: who they are, and one bundle from theirs. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "cmd/b-eval/publish.h"
#include "common/walls/landlock.h"

static const struct flag merge_flags[] = {
	OUT_FLAG,
	{ 'k', "trust", "KEYS", "the workers' public keys" },
	TEXT_FLAG,
	{ 0 },
};

/* Each worker's own score is passed over: the merged one is worked out from the evidence. */
static bool
take_workers(struct publisher *p, const struct suite_file *f, struct digest *suite)
{
	AUTO_ARENA struct arena arena = { 0 };

	if (!p->file.plan.offset) {
		*suite = f->suite.digest;
		if (!publish_copy(p, SUITE_PLAN, f->fd, &f->plan, &p->file.plan))
			return false;
	}
	if (!digest_eq(*suite, f->suite.digest))
		return fail(STATUS_INVALID,
		    "its plan differs from the first bundle's; workers need the same tasks, flags "
		    "and policy");
	for (int64_t i = 0; i < f->suite.workers; i++) {
		if (f->workers[i].offset && p->file.workers[i].offset)
			return fail(STATUS_INVALID,
			    "an earlier bundle has worker %" PRId64 " too; give only its latest",
			    i);
		if (f->workers[i].offset &&
		    !publish_copy(
		        p, worker_member(&arena, i), f->fd, &f->workers[i], &p->file.workers[i]))
			return false;
	}
	return true;
}

static bool
take_bundle(struct publisher *p, const char *path, struct digest *suite)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	static struct suite_file f;
	struct lines in = { .fd = fd };
	struct tar_reader tar = { .fd = -1 };
	bool ok = (fd >= 0 || fail(STATUS_INVALID, "%s", strerror(errno))) &&
	    ((bundle_ahead(&in) && bundle_take_input(&in, &tar) && suite_file_ahead(tar)) ||
	        fail(STATUS_INVALID, "it is not a " BUNDLE_NAME " of b-eval's")) &&
	    suite_file_open(&f, tar) && take_workers(p, &f, suite);

	suite_file_close(&f);
	close_fd(&tar.fd);
	buf_free(&in.data);
	return ok || fail_wrap(error_status(), "%s", path);
}

static struct json *
merge(struct publisher *p, struct eval *e, char *const *paths)
{
	struct digest suite = { 0 };

	if (!out_open(e))
		return NULL;
	if (faccessat(e->out, SUITE_PLAN, F_OK, 0) == 0) {
		error_set(STATUS_INVALID,
		    "%s holds a worker's own results; name another folder with -o", e->out_path);
		return NULL;
	}
	confine_writes(&(struct place){ e->out, MAY_EDIT }, 1);

	bool ok = publish_start(p, e);
	for (; ok && *paths; paths++)
		ok = take_bundle(p, *paths, &suite);

	struct json *score = ok ? publish_finish(p) : NULL;
	publish_close(p);
	return score;
}

int
merge_main(char **argv)
{
	struct cli cli = {
		.tool = "b-eval",
		.verb = "merge",
		.usage = "usage: b-eval merge [flags] bundle ...\n"
		         "Join workers' bundles into one, and sign the whole suite's score.",
		.tables = { merge_flags, key_flags },
	};
	static struct eval e = { .out_path = DEFAULT_OUT };
	static struct publisher p;
	const char *key = NULL;
	bool text = false;

	cli_start(&cli, argv);
	for (int flag; (flag = cli_next(&cli));) {
		if (flag == 'k' && !trust_add_file(&p.trust, cli.value))
			return cli_failure();
		e.out_path = flag == 'o' ? cli.value : e.out_path;
		key = flag == FLAG_KEY ? cli.value : key;
		text |= flag == FLAG_TEXT;
	}
	if (cli.count == 0)
		cli_misuse(&cli, "name the workers' bundles");
	if (!state_open(&e.store.state) || !state_signing_key(&e.store.state, key, &e.key))
		return cli_failure();
	if (p.trust.n == 0)
		trust_own_key(&p.trust, &e.key);

	const struct json *score = merge(&p, &e, cli.operands),
	                  *workers = json_get(score, "workers");
	for (size_t i = 0; i < json_count(workers); i++)
		if (!json_is_true(json_get(json_item(workers, i), "present")))
			say("there is no bundle from worker %zu, so its tasks count as not run", i);
	return score ? score_print(&e, score, text) : cli_failure();
}

int
worker_main(char **argv)
{
	struct cli cli = {
		.tool = "b-eval",
		.verb = "worker",
		.usage =
		    "usage: b-eval worker [--key FILE]\n"
		    "Print this ledger's name and key, as a line for --workers, -k and a witness.",
		.tables = { key_flags },
	};
	static struct state state;
	static struct ledger ledger;
	static struct signing_key key;
	AUTO_BUF struct buf line = { 0 };
	const char *key_file = NULL;

	cli_start(&cli, argv);
	while (cli_next(&cli))
		key_file = cli.value;
	cli_no_operands(&cli);
	if (!state_open(&state) || !state_signing_key(&state, key_file, &key) ||
	    !ledger_open(&ledger, &state))
		return cli_failure();
	vkey_write(&line, buf_str(&ledger.origin), VKEY_LOG, &key.public);
	buf_putc(&line, '\n');
	return cli_print(buf_str(&line));
}
