/* The verbs that call a witness. They hold no key, and leave checking signatures to others. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "cmd/b-witness/witness.h"
#include "common/base/cli.h"
#include "common/base/text.h"
#include "common/http/client.h"
#include "common/tlog/note.h"
#include "common/walls/landlock.h"

#define SUBMISSION "/add-checkpoint"

enum {
	CALL_SECONDS = 30
};

static void
give_up(int number UNUSED)
{
	static const char line[] = "b-witness: can't look up the host in time\n";
	ssize_t written UNUSED = write(2, line, sizeof(line) - 1);

	_exit(STATUS_ERROR);
}

/* Nothing else can interrupt the resolver. */
static int
connect_within(const struct http_call *c, int seconds)
{
	signal(SIGALRM, give_up);
	alarm((unsigned)seconds + 1);

	int fd = http_connect(c);
	alarm(0);
	return fd;
}

/* A POST has standard input for its body. */
static bool
call(const struct options *o, const char *method, const char *resource, struct http_message *answer)
{
	AUTO_BUF struct buf path = { 0 }, body = { 0 };
	int seconds = o->timeout ? o->timeout : CALL_SECONDS;
	const char *where = o->operands[0];
	struct url url;

	if (!url_parse(where, &url))
		return fail_wrap(STATUS_INVALID, "the URL %.200s", where);
	if (streq(method, "POST") && !read_rest(0, WITNESS_BODY_MAX, &body))
		return errno == EFBIG
		    ? fail(STATUS_INVALID, "the request is over %d bytes", WITNESS_BODY_MAX)
		    : fail_errno("standard input");
	/* Witnesses are often listed by the address that checkpoints are sent to. */
	if (url.path.n >= strlen(SUBMISSION) &&
	    str_eq(str_from(url.path, url.path.n - strlen(SUBMISSION)), str(SUBMISSION)))
		url.path.n -= strlen(SUBMISSION);
	buf_put(&path, url.path);
	buf_puts(&path, resource);

	struct http_call c = { tls_client(o->ca), url.at, method, buf_str(&path), buf_str(&body),
		WITNESS_BODY_MAX, monotonic_ms() + 1000 * seconds };
	if (!c.tls)
		return false;
	signal(SIGPIPE, SIG_IGN);

	AUTO_CLOSE int fd = connect_within(&c, seconds);
	tls_confine(!o->ca, confine);

	bool ok = fd >= 0 && http_exchange(&c, fd, answer);
	SSL_CTX_free(c.tls);
	return ok ||
	    fail(STATUS_ERROR, "%.200s: %s%s", where, error_text(),
	        error_status() == STATUS_FORGED ? "; check the URL's host, and --ca" : "");
}

/* A program gets the bytes as they came. A terminal gets only text. */
static int
print_answer(struct buf *out, struct str body)
{
	struct str line;

	if (isatty(1)) {
		while (str_cut(&body, '\n', &line)) {
			text_escape(out, line);
			buf_putc(out, '\n');
		}
		text_escape(out, body);
	} else {
		buf_put(out, body);
	}
	return cli_print(buf_str(out));
}

int
submit(const struct options *o)
{
	AUTO_MESSAGE struct http_message answer = { 0 };
	AUTO_BUF struct buf out = { 0 };

	if (!call(o, "POST", SUBMISSION, &answer))
		return cli_failure();
	buf_printf(&out, "%d\n", answer.status);
	return print_answer(&out, buf_str(&answer.body));
}

static bool
is_checkpoint(const struct http_message *answer, const char *url, const char *origin)
{
	struct checkpoint c;
	struct note note;

	if (answer->status == HTTP_STATUS_NOT_FOUND)
		return fail(STATUS_REFUSED, "%s has cosigned no checkpoint of %s", url, origin);
	if (answer->status != HTTP_STATUS_OK)
		return fail(STATUS_ERROR, "%s answered with status %d", url, answer->status);
	return (checkpoint_parse(buf_str(&answer->body), &c) && str_eq(c.origin, str(origin)) &&
	           note_parse(buf_str(&answer->body), &note)) ||
	    fail(STATUS_ERROR, "%s answered with no checkpoint of %s", url, origin);
}

int
get(const struct options *o)
{
	AUTO_MESSAGE struct http_message answer = { 0 };
	AUTO_BUF struct buf resource = { 0 }, out = { 0 };
	const char *origin = o->operands[1];

	buf_printf(&resource, "/%s/checkpoint", digest_hex(digest_of(str(origin))).s);
	if (!call(o, "GET", buf_cstr(&resource), &answer) ||
	    !is_checkpoint(&answer, o->operands[0], origin))
		return cli_failure();
	return print_answer(&out, buf_str(&answer.body));
}
