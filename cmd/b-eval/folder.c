/* The files that are kept of each attempt, for people. The evidence is the bundle. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/b-eval/eval.h"
#include "common/domain/quarantine.h"

enum {
	NAME_KEPT = 200
};

static const char *const streams[] = { "stdout", "stderr" };

const char *
task_folder(struct arena *arena, const char *id)
{
	AUTO_BUF struct buf name = { 0 };

	for (const char *c = id; *c; c++) {
		if (isalnum((unsigned char)*c) || strchr(c == id ? "_" : "_-.+", *c))
			buf_putc(&name, *c);
		else
			buf_printf(&name, "%%%02X", (unsigned char)*c);
	}
	if (name.n > NAME_KEPT) {
		name.n = NAME_KEPT;
		buf_printf(&name, "=%.16s", digest_hex(digest_of(str(id))).s);
	}
	return arena_printf(arena, ATTEMPTS "/%s", buf_cstr(&name));
}

const char *
trial_folder(struct arena *arena, const char *id, const struct trial *t)
{
	return arena_printf(arena, "%s/%" PRId64, task_folder(arena, id),
	    json_to_int(json_at(t->solve.record, "attempt.number"), 0));
}

bool
folder_put(const struct eval *e, const char *folder, const char *name, struct str content)
{
	AUTO_BUF struct buf path = { 0 };
	AUTO_CLOSE int dir = openat(e->out, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	buf_printf(&path, "%s/", folder);
	for (char *slash = path.p; dir < 0 && (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdirat(e->out, path.p, 0777);
	}
	if (dir < 0)
		dir = openat(e->out, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return (dir >= 0 && file_put(dir, name, content, 0644, 0)) ||
	    fail_errno("can't write %s/%s/%s", e->out_path, folder, name);
}

static struct str
unsalted(const struct step *step, const char *stream, const struct buf *blob)
{
	int64_t salt = stream_salt_size(json_get(json_get(step->record, "run"), stream));

	return str_from(buf_str(blob), (size_t)min64(salt, (int64_t)blob->n));
}

bool
folder_keep_step(
    const struct eval *e, const char *folder, const char *name, const struct step *step)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf text = { 0 };
	bool may_leave = quarantine_lifted(&e->store.state, step->record);
	struct digest d;

	for (size_t i = 0; may_leave && i < LEN(streams); i++, text.n = 0)
		if (stream_digest(step->record, streams[i], &d) && blob_read(&e->store, d, &text) &&
		    !folder_put(e, folder, arena_printf(&arena, "%s.%s", name, streams[i]),
		        unsalted(step, streams[i], &text)))
			return false;
	json_write(&text, step->envelope);
	buf_putc(&text, '\n');
	return folder_put(e, folder, arena_printf(&arena, "%s.receipt", name), buf_str(&text));
}

void
folder_restore(const struct eval *e, const char *folder, const struct step *grade)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf text = { 0 };
	struct digest d;

	for (size_t i = 0; i < LEN(streams); i++, text.n = 0)
		if (stream_digest(grade->record, streams[i], &d) &&
		    utimensat(e->store.blobs, digest_hex(d).s, NULL, 0) < 0 &&
		    file_read(e->out, arena_printf(&arena, "%s/grade.%s", folder, streams[i]),
		        SIZE_MAX / 2, &text) &&
		    digest_eq(digest_of(buf_str(&text)), d))
			blob_put(&e->store, buf_str(&text), &d);
}
