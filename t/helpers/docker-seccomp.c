/*
 * usage: docker-seccomp PROFILE COMMAND [ARGUMENT ...]
 *
 * Run a command under a seccomp profile in Docker's format. Only what our profile uses is
 * understood, and anything else is an error, so that no rule goes untested unnoticed.
 */
#include <err.h>
#include <fcntl.h>
#include <seccomp.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/file.h"
#include "common/json/json.h"

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void
expect(const struct json *object, const char *const *keys, const char *key, const char *value)
{
	const char *unknown = json_unknown_key(object, keys);

	if (unknown || !streq(json_text_at(object, key), value))
		errx(99, "can't understand %s", unknown ? unknown : key);
}

/* As in runc, a name that this architecture or this libseccomp lacks is skipped. */
static void
add_rule(scmp_filter_ctx filter, const struct json *rule)
{
	const struct json *names = json_get(rule, "names"), *args = json_get(rule, "args");
	const struct json *arg = json_item(args, 0);
	struct scmp_arg_cmp condition = { (unsigned)json_to_int(json_get(arg, "index"), 0),
		SCMP_CMP_EQ, (scmp_datum_t)json_to_int(json_get(arg, "value"), 0), 0 };

	expect(rule, KEYS("action", "args", "comment", "names"), "action", "SCMP_ACT_ALLOW");
	if (arg)
		expect(arg, KEYS("index", "op", "value"), "op", "SCMP_CMP_EQ");
	if (json_count(args) > 1)
		errx(99, "can't understand args");
	for (size_t i = 0; i < json_count(names); i++) {
		const char *name = json_to_text(json_item(names, i));
		int number = seccomp_syscall_resolve_name(name);

		if (number >= 0 &&
		    seccomp_rule_add_array(
		        filter, SCMP_ACT_ALLOW, number, arg ? 1 : 0, &condition) < 0)
			errx(99, "can't add a rule for %s", name);
	}
}

int
main(int argc, char **argv)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf text = { 0 };

	if (argc < 3)
		errx(99, "usage: docker-seccomp PROFILE COMMAND [ARGUMENT ...]");
	if (!file_read(AT_FDCWD, argv[1], MiB, &text))
		err(99, "%s", argv[1]);

	const struct json *profile = json_parse(&arena, buf_str(&text));
	if (!profile)
		errx(99, "%s: %s", argv[1], error_text());
	expect(profile, KEYS("defaultAction", "defaultErrnoRet", "syscalls"), "defaultAction",
	    "SCMP_ACT_ERRNO");

	const struct json *rules = json_get(profile, "syscalls");
	scmp_filter_ctx filter =
	    seccomp_init(SCMP_ACT_ERRNO(json_to_int(json_get(profile, "defaultErrnoRet"), 1)));
	for (size_t i = 0; filter && i < json_count(rules); i++)
		add_rule(filter, json_item(rules, i));
	if (!filter || seccomp_load(filter) < 0)
		errx(99, "can't load the filter");
	execvp(argv[2], argv + 2);
	err(99, "%s", argv[2]);
}
