#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "cmd/b-run/run.h"
#include "common/approval/roll.h"
#include "common/base/error.h"
#include "common/base/file.h"
#include "common/base/text.h"

void
add_token(struct pipeline *p, const char *park)
{
	if (!park && !roll_exists())
		return;
	command_add(p, TOKEN, "b-token");
	command_add(p, TOKEN, "-q");
	if (park)
		command_add(p, TOKEN, arena_printf(p->arena, "--park=%s", park));
}

/* This only peeks, to choose the runner. b-token goes on only if the file is as it was parked. */
const struct json *
resume_from(struct pipeline *p, const char *file, char **answers)
{
	static const char *const words[] = { "b-token", "resume", "-q", "--" };
	AUTO_BUF struct buf text = { 0 };
	struct stat st;

	p->stages[CANON] = p->stages[POLICY] = p->stages[ADMIT] = (struct command){ 0 };
	for (size_t i = 0; i < LEN(words); i++)
		command_add(p, CANON, words[i]);
	for (command_add(p, CANON, file); *answers; answers++)
		command_add(p, CANON, *answers);
	if (stat(file, &st) == 0 && !S_ISREG(st.st_mode)) {
		error_set(STATUS_INVALID,
		    "--resume %s: it is read twice, so it must be a regular file", file);
		return NULL;
	}
	if (!file_read(AT_FDCWD, file, 32 * MiB, &text)) {
		error_set(STATUS_INVALID, "--resume %s: %s", file, strerror(errno));
		return NULL;
	}

	const struct json *challenge =
	    json_get(json_parse(p->arena, text_trim(buf_str(&text))), "challenge");
	if (json_text_at(challenge, "request.op"))
		return challenge;
	error_set(STATUS_INVALID, "--resume %s: that is not what --park wrote", file);
	return NULL;
}
