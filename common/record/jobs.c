/*
 * Several lines at once. Each job is a process that is handed one line, works on it as the plain
 * loop would, and hands back the result. Results wait here for their turn, in a window that lets
 * quick lines overtake a slow one without holding unbounded memory.
 */
#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/cli.h"
#include "common/base/file.h"
#include "common/base/signals.h"
#include "common/record/loop.h"

enum {
	WINDOW = 2 * JOBS_MAX,
	WAITING_BYTES_MAX = 4 * MiB
};

/* What precedes a line, or a result, on a job's socket. */
struct frame {
	struct line line;
	enum status status;
	size_t size;
};

struct job {
	pid_t pid;
	int fd;
	bool busy;
	size_t ticket;
	struct line line;
	struct buf text;
};

struct pool {
	struct loop *loop;
	struct job jobs[JOBS_MAX];
	size_t started;
	struct buf results[WINDOW]; /* by ticket; empty until done */
	size_t issued, written, waiting_bytes;
	bool signal_passed;
};

static bool
send_frame(int fd, struct frame frame, struct str text)
{
	frame.size = text.n;
	return write_all(fd, bytes(&frame, sizeof(frame))) && write_all(fd, text);
}

static bool
receive_frame(int fd, struct frame *frame, struct buf *text)
{
	text->n = 0;
	if (!read_exact(fd, frame, sizeof(*frame)) ||
	    !read_exact(fd, buf_room(text, frame->size), frame->size))
		return false;
	text->n = frame->size;
	return true;
}

static int
serve(struct loop *l, int fd)
{
	AUTO_BUF struct buf text = { 0 };
	struct frame frame;

	if (!signals_catch())
		return cli_failure();
	while (receive_frame(fd, &frame, &text)) {
		l->records[0].line = frame.line;
		l->records[0].line.text = buf_str(&text);
		l->out.n = 0;
		if (!loop_work(l, 1))
			return cli_failure();
		send_frame(fd, (struct frame){ .status = l->worst }, buf_str(&l->out));
	}
	if (l->filter->finish)
		l->filter->finish(l->filter->tool);
	return STATUS_OK;
}

static bool
start_job(struct pool *p, struct job *job)
{
	pid_t parent = getpid();
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return false;
	job->fd = pair[0];
	signals_hold();
	if ((job->pid = fork()) == 0) {
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
			_exit(STATUS_ERROR);
		for (size_t i = 0; i < p->started; i++)
			close_fd(&p->jobs[i].fd);
		p->loop->started = false;
		_exit(serve(p->loop, pair[1]));
	}
	signals_release();
	close(pair[1]);
	return job->pid > 0;
}

static void
end_job(struct job *job)
{
	close_fd(&job->fd);
	if (job->pid > 0)
		waitpid(job->pid, NULL, 0);
	job->pid = 0;
}

static bool
has_room(const struct pool *p)
{
	size_t busy = 0;

	for (size_t i = 0; i < p->started; i++)
		busy += p->jobs[i].busy;
	return busy < p->loop->filter->jobs && p->issued - p->written < WINDOW &&
	    p->waiting_bytes < WAITING_BYTES_MAX;
}

/* A line whose job has died still gets its answer, from the tool itself. */
static bool
abandon(struct loop *l, struct job *job, struct buf *result)
{
	size_t start = l->out.n;

	end_job(job);
	l->records[0].line = job->line;
	l->records[0].line.abandoned = true;
	if (!loop_work(l, 1))
		return false;
	result->n = 0;
	buf_put(result, str_from(buf_str(&l->out), start));
	l->out.n = start;
	return true;
}

static bool
collect(struct pool *p, struct job *job)
{
	struct loop *l = p->loop;
	struct buf *result = &p->results[job->ticket % WINDOW];
	struct frame frame = { .status = STATUS_OK };

	if (!receive_frame(job->fd, &frame, result) && !abandon(l, job, result))
		return false;
	job->busy = false;
	buf_free(&job->text);
	l->worst = frame.status > l->worst ? frame.status : l->worst;
	p->waiting_bytes += result->n;
	for (; (result = &p->results[p->written % WINDOW])->n; p->written++) {
		buf_put(&l->out, buf_str(result));
		p->waiting_bytes -= result->n;
		buf_free(result);
	}
	return true;
}

static bool
issue(struct pool *p, const struct line *line)
{
	struct job *job = p->jobs;

	while (job < p->jobs + p->started && job->busy)
		job++;
	if (job == p->jobs + p->started)
		p->jobs[p->started++].fd = -1;
	buf_put(&job->text, line->text);
	job->line = *line;
	job->line.text = buf_str(&job->text);
	job->busy = p->loop->any_input = true;
	job->ticket = p->issued++;
	if ((job->pid > 0 || start_job(p, job)) &&
	    send_frame(job->fd, (struct frame){ .line = *line }, line->text))
		return true;
	end_job(job);
	return collect(p, job);
}

static void
pass_signal(struct pool *p)
{
	if (!signal_caught() || p->signal_passed)
		return;
	for (size_t i = 0; i < p->started; i++)
		if (p->jobs[i].pid > 0)
			kill(p->jobs[i].pid, signal_caught());
	p->signal_passed = true;
}

static bool
wait_for_news(struct pool *p)
{
	struct pollfd fds[2 + JOBS_MAX] = {
		{ has_room(p) && !p->loop->in.ended ? p->loop->in.fd : -1, POLLIN, 0 },
		{ p->signal_passed ? -1 : signal_fd(), POLLIN, 0 },
	};

	for (size_t i = 0; i < p->started; i++)
		fds[2 + i] = (struct pollfd){ p->jobs[i].busy ? p->jobs[i].fd : -1, POLLIN, 0 };
	if (!loop_flush(p->loop))
		return false;
	if (poll(fds, 2 + p->started, -1) < 0 && errno != EINTR)
		return fail_errno("poll");
	pass_signal(p);
	for (size_t i = 0; i < p->started; i++)
		if (fds[2 + i].revents && !collect(p, &p->jobs[i]))
			return false;
	return !fds[0].revents || loop_fill(p->loop);
}

bool
jobs_run(struct loop *l)
{
	struct pool p = { .loop = l };
	struct line line;
	bool ok = true;

	while (ok) {
		while (ok && has_room(&p) && lines_next(&l->in, &line))
			ok = issue(&p, &line);
		if (l->in.ended && p.written == p.issued)
			break;
		ok = ok && wait_for_news(&p);
	}

	ok = ok && loop_flush(l);

	int saved = errno;
	for (size_t i = 0; i < p.started; i++) {
		if (p.jobs[i].busy && p.jobs[i].pid > 0)
			kill(p.jobs[i].pid, SIGTERM);
		close_fd(&p.jobs[i].fd);
	}
	for (size_t i = 0; i < p.started; i++)
		end_job(&p.jobs[i]);
	errno = saved;
	return ok;
}
