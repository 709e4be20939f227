#include "common/base/path.h"
#include "t/unit/expect.h"

static const char *const cleaned[][2] = {
	{ "", "." },
	{ "./.", "." },
	{ "a/..", "." },
	{ "a//b/./c/", "a/b/c" },
	{ "a/b/../../c", "c" },
	{ "..a/.../b..", "..a/.../b.." },
	{ "//", "/" },
	{ "/../../a/../b", "/b" },
	{ "..", NULL },
	{ "a/../../a", NULL },
};

static const struct {
	const char *glob, *path;
	bool matches, covers;
} globs[] = {
	{ "test", "test", true, true },
	{ "test", "tests", false, false },
	{ "test", "test/a", false, true },
	{ "", "", true, true },
	{ "", "a", false, false },
	{ "tools/*.py", "tools/a.py", true, true },
	{ "tools/*.py", "tools/sub/a.py", false, false },
	{ "tools/*.py", "tools/a.pyc", false, false },
	{ "tools/*", "tools", false, false },
	{ "*", ".hidden", true, true },
	{ "?[0-9]", "a7", true, true },
	{ "[!a]", "a", false, false },
	{ "\\*", "*", true, true },
	{ "\\*", "a", false, false },
	{ "[id].js", "[id].js", true, true },
	{ "**/*.o", "a.o", true, true },
	{ "**/*.o", "a/b/c.o", true, true },
	{ "**/*.o", "a/b.o/c", false, true },
	{ "a/**/b/c", "a/b/b/x/b/c", true, true },
	{ "a/**", "a/b/c", true, true },
	{ "a/**", "ab/c", false, false },
	{ ".", "a/b", false, true },
	{ "tools/*/a.py", "tools/../a.py", false, false },
	{ "tools/.?/a.py", "tools/../a.py", false, false },
	{ "tools/**/a.py", "tools/x/../../a.py", false, false },
	{ "../*.py", "../a.py", true, true },
};

static void
cleaning(void)
{
	AUTO_ARENA struct arena arena = { 0 };

	for (size_t i = 0; i < LEN(cleaned); i++) {
		const char *got = path_clean(&arena, cleaned[i][0]);

		EXPECT(cleaned[i][1] ? streq(got, cleaned[i][1]) : !got, str(cleaned[i][0]));
	}
	for (int round = 0; round < 5000; round++) {
		char path[12] = "";

		for (size_t i = draw(sizeof(path)); i > 0; i--)
			path[i - 1] = "a../"[draw(4)];

		const char *clean = path_clean(&arena, path);
		if (!clean)
			continue;
		EXPECT(!path_has_part(clean, "..") && !strstr(clean, "//"), str(path));
		EXPECT((*clean == '/') == (*path == '/'), str(path));
		EXPECT(streq(path_clean(&arena, clean), clean), str(path));
	}
	EXPECT(path_within("/a/b", "/a") && path_within("/a", "/a"), str("within"));
	EXPECT(path_within("/a", "/") && !path_within("/ab", "/a"), str("a longer name"));
	EXPECT(path_has_part("a/..", "..") && !path_has_part("a../..b", ".."), str("parts"));
}

static void
globbing(void)
{
	AUTO_BUF struct buf glob = { 0 }, path = { 0 };

	for (size_t i = 0; i < LEN(globs); i++) {
		const char *g = globs[i].glob, *p = globs[i].path;

		EXPECT(glob_match(g, p) == globs[i].matches, str(p));
		EXPECT(glob_covers(g, p) == globs[i].covers, str(p));
	}

	/* A matcher that tried every split would never get through this. */
	for (int i = 0; i < 100; i++) {
		buf_puts(&glob, "**/a/");
		buf_puts(&path, "a/a/a/");
	}
	buf_puts(&glob, "b");
	EXPECT(!glob_match(buf_cstr(&glob), buf_cstr(&path)), buf_str(&glob));
	buf_puts(&path, "b");
	EXPECT(glob_match(buf_cstr(&glob), buf_cstr(&path)), buf_str(&glob));
}

int
main(void)
{
	cleaning();
	globbing();
	return expect_end();
}
