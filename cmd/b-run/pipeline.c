#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/b-run/run.h"
#include "common/base/error.h"
#include "common/base/file.h"
#include "common/base/self.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/store/state.h"

/* The runner gets our streams as 3, 4 and 5, so the pipes between stages are kept above those. */
enum {
	PIPES_AT = 6
};

void
command_add(struct pipeline *p, enum place place, const char *word)
{
	struct command *c = &p->stages[place];

	if ((c->count & (c->count + 1)) == 0) { /* full at 0, 1, 3, 7 ... words and the NULL */
		const char **words = arena_alloc(p->arena, 2 * (c->count + 1), sizeof(*words));

		c->words = c->count ? memcpy(words, c->words, c->count * sizeof(*words)) : words;
	}
	c->words[c->count++] = word;
}

/* Plain sh has no $'...', so a script's own newlines and tabs stay as they are, within quotes. */
static void
print_word(struct buf *out, const char *word)
{
	for (size_t n; word[n = strcspn(word, "\n\t")]; word += n + 1) {
		if (n)
			text_quote(out, bytes(word, n));
		buf_printf(out, "'%c'", word[n]);
	}
	text_quote(out, str(word));
}

/* tee writes to its standard output first, so the receipt can't be overtaken by its verdict. */
static void
print_tee(struct buf *out, const char *file)
{
	if (streq(file, "-") || streq(file, "/dev/stdout")) {
		buf_puts(out, " | tee /dev/fd/6 6>&1 >&4");
		return;
	}
	buf_puts(out, *file == '-' ? " | tee ./" : " | tee ");
	print_word(out, file);
}

void
pipeline_print(const struct pipeline *p, const char *receipt_file, struct buf *out)
{
	buf_puts(out, "(");
	if (p->key) {
		buf_puts(out, "export BULKHEAD_KEY=");
		text_quote(out, str(p->key));
		buf_puts(out, "; ");
	}
	for (enum place place = CANON; place < PLACES; place++) {
		const struct command *c = &p->stages[place];

		for (size_t i = 0; i < c->count; i++) {
			buf_puts(out, i ? " " : place == CANON ? "" : " | ");
			print_word(out, c->words[i]);
		}
		if (place == APPEND && receipt_file)
			print_tee(out, receipt_file);
	}
	buf_puts(out, ") 3<&0 4>&1 5>&2\n");
}

static bool
spawn(struct pipeline *p, enum place place, int in, int out)
{
	struct command *c = &p->stages[place];
	struct tool_streams streams = { in, out, -1,
		place == CELL || streq(c->words[0], "b-secret") };

	return (c->pid = tool_start(p->arena, c->words, &streams)) > 0;
}

static bool
make_pipe(int *from, int *to)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno("can't make a pipe");
	for (int i = 0; i < 2; i++) {
		AUTO_CLOSE int low = ends[i] < PIPES_AT ? ends[i] : -1;

		if (low >= 0 && (ends[i] = fcntl(low, F_DUPFD_CLOEXEC, PIPES_AT)) < 0)
			return fail_errno("can't make a pipe");
	}
	*from = ends[0];
	*to = ends[1];
	return true;
}

/* A key that b-seal will not take is found out before the command runs, not after. */
static bool
key_is_usable(void)
{
	struct signing_key key;
	struct state state;
	struct stat st;

	if (named_key(NULL) && stat(named_key(NULL), &st) == 0 && !S_ISREG(st.st_mode))
		return fail(STATUS_INVALID,
		    "key %s: several stages read it, so it must be a regular file",
		    named_key(NULL));
	if (!state_open(&state))
		return false;

	bool ok = state_signing_key(&state, NULL, &key);
	sodium_memzero(&key, sizeof(key));
	close_fd(&state.fd);
	return ok;
}

bool
pipeline_use_key(const struct pipeline *p)
{
	return !p->key || setenv("BULKHEAD_KEY", p->key, 1) == 0 || fail_errno("setenv");
}

static void
pass_signal(struct pipeline *p)
{
	if (!signal_caught() || p->signal_passed)
		return;
	/* The runner first, so that it can't start what an earlier stage has just passed on. */
	for (int i = CELL; i >= CANON; i--)
		if (p->stages[i].pid > 0)
			kill(p->stages[i].pid, signal_caught());
	p->signal_passed = true;
}

/* Until `fd` can be read. A signal is passed on meanwhile. */
static void
await_input(struct pipeline *p, int fd)
{
	for (bool ready = false; !ready;) {
		struct pollfd fds[] = { { fd, POLLIN, 0 },
			{ p->signal_passed ? -1 : signal_fd(), POLLIN, 0 } };

		ready = poll(fds, LEN(fds), -1) > 0 && fds[0].revents;
		pass_signal(p);
	}
}

static bool
start_each(struct pipeline *p, const enum place *order, size_t count, int *in, int *out)
{
	for (const enum place *place = order; place < order + count; place++) {
		if (!p->stages[*place].count)
			continue;
		if (!spawn(p, *place, in[*place], out[*place]))
			return false;
		close_fd(&in[*place]);
		close_fd(&out[*place]);
	}
	return true;
}

/* Nothing may run that could get no receipt. */
static bool
are_installed(struct pipeline *p, const enum place *order, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct command *c = &p->stages[order[i]];
		const char *path = c->count ? tool_path(p->arena, c->words[0]) : NULL;

		if (path && access(path, X_OK) < 0)
			return fail_errno("can't start %s", path);
	}
	return true;
}

static void
await_exit(struct pipeline *p, enum place place)
{
	AUTO_CLOSE int fd = (int)syscall(SYS_pidfd_open, p->stages[place].pid, 0);

	if (fd >= 0)
		await_input(p, fd);
}

/*
 * Starting a process takes longer than any stage's work. The runner is first, since it begins a
 * cell while the record is on its way. The stages after it are last, and start while that cell
 * is finished, which leaves a processor free.
 */
bool
pipeline_start(struct pipeline *p)
{
	static const enum place first[] = { CELL, CANON, POLICY, ADMIT },
	                        then[] = { TOKEN, BEGIN, DOMAIN },
	                        last[] = { RANGE, SEAL, APPEND, VERIFY };
	int in[PLACES] = { [CANON] = -1 }, out[PLACES];

	for (enum place place = CANON, next; place < APPEND; place = next) {
		for (next = place + 1; !p->stages[next].count;)
			next++;
		if (!make_pipe(&in[next], &out[place]))
			return false;
	}
	if (!make_pipe(&p->receipt_from, &out[APPEND]) || !make_pipe(&in[VERIFY], &p->receipt_to) ||
	    !make_pipe(&p->verdict_from, &out[VERIFY]) ||
	    !start_each(p, first, LEN(first), in, out) || !key_is_usable() ||
	    !are_installed(p, last, LEN(last)) || !start_each(p, then, LEN(then), in, out))
		return false;
	await_exit(p, ADMIT);
	return start_each(p, last, LEN(last), in, out);
}

bool
pipeline_read(struct pipeline *p, int fd, struct buf *out)
{
	enum {
		BLOCK = 16 * KiB
	};

	for (;;) {
		await_input(p, fd);

		ssize_t n = read(fd, buf_room(out, BLOCK), BLOCK);
		if (n < 0)
			return fail_errno("can't read from the pipeline");
		out->n += (size_t)n;
		if (n == 0 || out->p[out->n - 1] == '\n')
			return true;
	}
}

bool
pipeline_pass(struct pipeline *p, struct str receipt)
{
	AUTO_CLOSE int to = take_fd(&p->receipt_to);

	if (p->stages[EXPORT].count) {
		AUTO_CLOSE int in = -1, out = take_fd(&to);

		if (!make_pipe(&in, &to) || !spawn(p, EXPORT, in, out))
			return false;
	}
	write_all(to, receipt);
	return true;
}

void
pipeline_wait(struct pipeline *p)
{
	int status;

	close_fd(&p->receipt_from);
	close_fd(&p->receipt_to);
	for (struct command *c = p->stages; c < p->stages + PLACES; c++)
		if (c->pid > 0 && waitpid(c->pid, &status, 0) > 0 && WIFSIGNALED(status))
			say("%s was killed by signal %d", c->words[0], WTERMSIG(status));
}
