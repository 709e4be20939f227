#include "cmd/b-admit/progress.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"

#define WIPE "\r\033[K"

enum {
	PROGRESS_AFTER_MS = 1000,
	PROGRESS_EVERY_MS = 200
};

static struct {
	bool wanted;
	atomic_bool shown;
	const char *doing;
	int64_t total;
	_Atomic int64_t files, bytes, due;
} progress;

void
progress_start(void)
{
	progress.wanted = isatty(STDERR_FILENO) && !streq(getenv("TERM"), "dumb");
	progress.due = monotonic_ms() + PROGRESS_AFTER_MS;
	progress_phase("reading", 0);
}

void
progress_phase(const char *doing, int64_t total_bytes)
{
	progress.doing = doing;
	progress.total = total_bytes;
	progress.files = progress.bytes = 0;
}

static void
show(void)
{
	AUTO_BUF struct buf line = { 0 };
	int64_t files = progress.files;

	buf_printf(&line, WIPE "b-admit: %s: %" PRId64 " file%s, %" PRId64, progress.doing, files,
	    plural(files), progress.bytes / MiB);
	if (progress.total)
		buf_printf(&line, " of %" PRId64, progress.total / MiB);
	buf_puts(&line, " MiB");
	progress.shown = true;
	write_all(STDERR_FILENO, buf_str(&line));
}

void
progress_add(int64_t files, int64_t bytes)
{
	if (!progress.wanted)
		return;

	int64_t due = progress.due, now = monotonic_ms();
	progress.files += files;
	progress.bytes += bytes;
	if (now >= due &&
	    atomic_compare_exchange_strong(&progress.due, &due, now + PROGRESS_EVERY_MS) &&
	    tcgetpgrp(STDERR_FILENO) == getpgrp())
		show();
}

void
progress_end(void)
{
	if (atomic_exchange(&progress.shown, false))
		write_all(STDERR_FILENO, str(WIPE));
	progress.wanted = false;
}
