#include <inttypes.h>
#include <unistd.h>

#include "cmd/b-export/export.h"

static bool
calls_print(const struct store *store, const struct json *egress)
{
	struct digest d;

	if (!json_get(egress, "calls"))
		return fail(STATUS_REFUSED, "the run had no broker, so there are no calls");
	return !digest_parse(json_text_at(egress, "log"), &d) ||
	    (blob_copy(store, d, -1) && blob_copy(store, d, STDOUT_FILENO));
}

/* The whole blob is checked before any of it is printed. */
bool
stream_print(const struct store *store, const struct json *record, const char *name)
{
	const struct json *stream = json_get(json_get(record, "run"), name),
	                  *cut = json_get(stream, "cut");
	const struct json *stored = cut ? cut : stream;
	int64_t size = json_to_int(json_get(stored, "bytes"), 0);
	struct digest d;

	if (streq(name, "calls"))
		return calls_print(store, json_at(record, "run.egress"));
	if (!digest_parse(json_text_at(stored, "sha256"), &d))
		return fail(STATUS_REFUSED, "nothing ran, so there is no %s", name);
	if (size > 0) {
		AUTO_CLOSE int fd = blob_copy(store, d, -1) ? blob_open(store, d) : -1;

		if (fd < 0)
			return false;
		if (lseek(fd, stream_salt_size(stream), SEEK_SET) < 0 ||
		    !digest_copy(fd, STDOUT_FILENO, &size, &d))
			return fail_errno("can't print %s", name);
	}
	if (cut)
		say("%s was cut: only %" PRId64 " of its %" PRId64
		    " bytes were stored; cell.stream_size sets the cap",
		    name, size, json_to_int(json_get(stream, "bytes"), 0));
	return true;
}
