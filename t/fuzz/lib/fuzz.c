/* libFuzzer's way in, and the harnesses' helpers. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/bundle/tar.h"
#include "t/fuzz/lib/fuzz.h"

#define SAMPLE_KEY "MCowBQYDK2VwAyEAHm9nXaC7O76Bx12/phJvvqyaoPnc+w+e3+bst+h6eqE="

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };

	fuzz(&arena, bytes(data, size));
	return 0;
}

void
broken(const char *file, int line, const char *property)
{
	fprintf(stderr, "%s:%d: %s is false; the last error was: %s\n", file, line, property,
	    error_text());
	abort();
}

struct str
exact(struct arena *arena, struct str s)
{
	char *copy = arena_alloc(arena, s.n, 1);

	if (s.n)
		memcpy(copy, s.p, s.n);
	return bytes(copy, s.n);
}

struct str
take_bytes_from(struct arena *arena, struct str *rest, size_t most)
{
	struct str taken = bytes(rest->p, most < rest->n ? most : rest->n);

	*rest = str_from(*rest, taken.n);
	return exact(arena, taken);
}

struct str
take_field(struct arena *arena, struct str *rest)
{
	struct str field;

	return str_cut(rest, '\f', &field) ? exact(arena, field)
	                                   : take_bytes_from(arena, rest, rest->n);
}

unsigned
take_byte(struct str *rest)
{
	if (!rest->n)
		return 0;
	*rest = str_from(*rest, 1);
	return (unsigned char)rest->p[-1];
}

int
input_fd(struct str content)
{
	static int fd = -1;

	if (fd < 0)
		MUST((fd = memfd_create("input", MFD_CLOEXEC)) >= 0 && fchmod(fd, 0600) == 0);
	MUST(pwrite_all(fd, content, 0) && ftruncate(fd, (off_t)content.n) == 0 &&
	    lseek(fd, 0, SEEK_SET) == 0);
	return fd;
}

const char *
input_path(struct str content)
{
	static char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", input_fd(content));
	return path;
}

static char folder[PATH_MAX];

static void
scratch_remove(void)
{
	remove_tree(AT_FDCWD, folder);
}

const char *
scratch_path(void)
{
	static char path[PATH_MAX + 8];
	const char *tmp = getenv("TMPDIR");

	if (!*folder) {
		snprintf(folder, sizeof(folder), "%s/fuzz.XXXXXX", tmp ? tmp : "/tmp");
		MUST(mkdtemp(folder) && atexit(scratch_remove) == 0);
		snprintf(path, sizeof(path), "%s/work", folder);
	}
	return path;
}

int
scratch(void)
{
	static int fd = -1;

	close_fd(&fd);
	remove_tree(AT_FDCWD, scratch_path());
	MUST(mkdir(scratch_path(), 0700) == 0);
	MUST((fd = open(scratch_path(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0);
	return fd;
}

void
scratch_put(int dir, const char *path, struct str content)
{
	AUTO_ARENA struct arena arena = { 0 };

	for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
		mkdirat(dir, arena_str(&arena, bytes(path, (size_t)(slash - path))), 0700);

	AUTO_CLOSE int fd = open_beneath(dir, path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	MUST(fd >= 0 && write_all(fd, content));
}

const struct signing_key *
test_key(void)
{
	static struct signing_key key;

	if (!*key.public.id)
		MUST(key_generate(&key));
	return &key;
}

const struct trust *
test_trust(void)
{
	static struct vkey witness = { .name = "witness.example", .type = VKEY_WITNESS };
	static struct trust trust = { .witnesses = &witness, .witness_count = 1 };

	if (!trust.n) {
		MUST(key_from_word(&witness.key, str(SAMPLE_KEY)));
		trust_add(&trust, &witness.key);
		trust_add(&trust, &test_key()->public);
	}
	return &trust;
}

void
must_round_trip(struct arena *arena, const struct json *value)
{
	AUTO_BUF struct buf first = { 0 }, second = { 0 };

	json_write(&first, value);
	MUST(value = json_parse_any(arena, exact(arena, buf_str(&first))));
	json_write(&second, value);
	MUST(str_eq(buf_str(&first), buf_str(&second)));
}

/* Its own loop would only distract the fuzzer. */
__attribute__((no_sanitize("coverage"))) void
must_be_harmless(struct str text)
{
	MUST(utf8_valid(text));
	for (size_t i = 0; i < text.n; i++) {
		unsigned char c = text.p[i];

		MUST((c >= ' ' && c != 0x7f) || c == '\n' || c == '\t');
		MUST(c != 0xc2 || (unsigned char)text.p[i + 1] >= 0xa0);
	}
}

__attribute__((no_sanitize("coverage"))) struct str
tar_mended(struct arena *arena, struct str tar)
{
	enum {
		SUM_AT = 148,
		SUM_SIZE = 8,
		MAGIC_AT = 257
	};
	char *copy = arena_str(arena, tar);

	for (size_t at = 0; at + TAR_BLOCK <= tar.n; at += TAR_BLOCK) {
		char *header = copy + at;
		unsigned sum = 0;

		if (memcmp(header + MAGIC_AT, "ustar", 5) != 0 || header[SUM_AT] == '!')
			continue;
		memset(header + SUM_AT, ' ', SUM_SIZE);
		for (size_t i = 0; i < TAR_BLOCK; i++)
			sum += (unsigned char)header[i];
		snprintf(header + SUM_AT, SUM_SIZE, "%06o", sum);
	}
	return bytes(copy, tar.n);
}
