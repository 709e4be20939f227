/* usage: json-canonical FILE. Print the file's canonical form, or why it has none. */
#include <fcntl.h>

#include "common/base/cli.h"
#include "common/base/file.h"
#include "common/json/json.h"

int
main(int argc, char **argv)
{
	AUTO_BUF struct buf in = { 0 }, out = { 0 };
	AUTO_ARENA struct arena arena = { 0 };

	say_as("json-canonical");
	if (argc != 2 || !file_read(AT_FDCWD, argv[1], MiB, &in))
		return STATUS_ERROR;

	const struct json *value = json_parse(&arena, buf_str(&in));
	if (!value)
		return cli_failure();
	json_write(&out, value);
	return cli_print(buf_str(&out));
}
