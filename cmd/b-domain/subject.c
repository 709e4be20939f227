#include "cmd/b-domain/subject.h"

#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "common/base/signals.h"
#include "common/walls/landlock.h"

enum {
	WATCHED_NAP = 1000, /* ms */
	UNWATCHED_NAP = 100
};

bool
subject_open(struct subject *s, const char *name)
{
	return store_open(&s->store) && domains_open(&s->all, &s->store.state) &&
	    (!name || subject_load(s, name));
}

bool
subject_look(struct subject *s, const char *name)
{
	if (!subject_open(s, NULL))
		return false;
	confine_writes((struct place[]){ DOMAINS_PLACES(&s->all) }, 2);
	return !name || subject_load(s, name);
}

bool
subject_load(struct subject *s, const char *name)
{
	arena_reset(&s->arena);
	return domain_load(s->all.dir, &s->arena, name, &s->domain) &&
	    journal_open(&s->journal, s->all.dir, s->domain.root) && journal_read(&s->journal);
}

bool
subject_lock(struct subject *s)
{
	return journal_lock(&s->journal) &&
	    domain_load(s->all.dir, &s->arena, s->domain.name, &s->domain);
}

bool
subject_list(struct subject *s, const char *name, struct inbox *box)
{
	if (!journal_lock(&s->journal))
		return false;

	bool ok = inbox_open(box, &s->all, name, false) && inbox_list(box);
	journal_unlock(&s->journal);
	return ok;
}

void
subject_close(struct subject *s)
{
	journal_close(&s->journal);
	arena_free(&s->arena);
}

int
history_watch(struct subject *s)
{
	AUTO_CLOSE int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	const char *path =
	    arena_printf(&s->arena, "%s/domains/%s/" JOURNAL, s->store.state.path, s->domain.root);

	return fd >= 0 && inotify_add_watch(fd, path, IN_MODIFY) >= 0 ? take_fd(&fd) : -1;
}

bool
history_wait(int watch)
{
	struct pollfd fds[] = { { watch, POLLIN, 0 }, { signal_fd(), POLLIN, 0 },
		{ STDOUT_FILENO, 0, 0 } };
	char events[4 * KiB];

	poll(fds, LEN(fds), watch < 0 ? UNWATCHED_NAP : WATCHED_NAP);
	while (fds[0].revents && read(watch, events, sizeof(events)) > 0)
		continue;
	return !signal_caught() && !fds[2].revents;
}
