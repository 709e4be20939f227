/* How each test tool says what became of a test. Every line given here ends in a NUL. */
#include <fnmatch.h>
#include <strings.h>

#include "common/base/text.h"
#include "common/suite/tests.h"

enum {
	NAME_SOUGHT = 4096 /* so that a long line takes no longer than its length */
};

struct word {
	const char *text;
	enum test_mark mark;
};

#define WORDS(...) ((const struct word[]){ __VA_ARGS__, { NULL, MARK_UNSEEN } })

static const char *
last_of(struct str s, char c)
{
	while (s.n > 0)
		if (s.p[--s.n] == c)
			return s.p + s.n;
	return NULL;
}

static struct str
before(struct str s, const char *end)
{
	const char *at = memmem(s.p, s.n, end, strlen(end));

	return at ? bytes(s.p, (size_t)(at - s.p)) : s;
}

/* If *s starts with one of these words, step over it and the blanks after it. */
static enum test_mark
skip_word(struct str *s, const struct word *words)
{
	for (const struct word *w = words; w->text; w++) {
		struct str rest = *s;

		if (str_skip(&rest, w->text) && (rest.n == 0 || strchr(" \t", *rest.p))) {
			*s = text_trim(rest);
			return w->mark;
		}
	}
	return MARK_UNSEEN;
}

/* SWE-bench's lists also have a name cut at its first blank, or with a parameter shortened. */
static void
note_pytest(struct test_marks *m, struct str name, enum test_mark mark)
{
	AUTO_BUF struct buf other = { 0 };
	struct str first = before(name, " "), stem = before(first, "[/"), rest = first;

	marks_note(m, name, mark);
	marks_note(m, first, mark);
	if (stem.n < first.n && first.p[first.n - 1] == ']' && !memchr(first.p, '*', first.n)) {
		const char *slash = last_of(first, '/');

		buf_put(&other, bytes(stem.p, stem.n + 1));
		buf_put(&other, str_from(first, (size_t)(slash - first.p)));
		marks_note(m, buf_str(&other), mark);
	}
	for (other.n = 0; rest.n;) {
		if (str_skip(&rest, "MouseButton.LEFT"))
			buf_putc(&other, '1');
		else if (str_skip(&rest, "MouseButton.RIGHT"))
			buf_putc(&other, '3');
		else
			buf_putc(&other, (rest = str_from(rest, 1)).p[-1]);
	}
	marks_note(m, buf_str(&other), mark);
}

/* A message may follow " - ", which a name may hold too. An error may be of a whole file. */
static void
note_summary(struct test_marks *m, struct str text, enum test_mark mark)
{
	for (size_t end = 0; end < text.n && end < NAME_SOUGHT; end++) {
		end += before(str_from(text, end), " - ").n;
		note_pytest(m, bytes(text.p, end), mark);
	}
	if (mark == MARK_FAILED)
		marks_fail_beneath(m, before(text, " - "));
}

/* "PASSED name" with -rA, and "name PASSED" with -v. */
static void
read_pytest(struct test_marks *m, struct str line)
{
	const struct word *words = WORDS({ "PASSED", MARK_PASSED }, { "XFAIL", MARK_PASSED },
	    { "SKIPPED", MARK_SKIPPED }, { "FAILED", MARK_FAILED }, { "ERROR", MARK_FAILED });
	struct str rest = line;
	enum test_mark mark = skip_word(&rest, words);

	if (mark) {
		note_summary(m, rest, mark);
		return;
	}
	for (struct str word; !mark && str_cut(&rest, ' ', &word);) {
		struct str name = bytes(line.p, (size_t)(word.p + word.n - line.p)), after = rest;

		if ((mark = skip_word(&after, words)) && before(name, "::").n < name.n)
			note_pytest(m, text_trim(before(name, " <- ")), mark);
	}
}

/* A test with a docstring has its name on the line before, and may be listed by either. */
static void
note_unittest(struct test_marks *m, struct str name, enum test_mark mark)
{
	marks_note(m, name, mark);
	if (m->titled.n)
		marks_note(m, m->titled, mark);
	m->pending.n = m->titled.n = 0;
}

/* "name ... ok". What a test prints comes before its result, which is then on a later line. */
static void
read_unittest(struct test_marks *m, struct str line)
{
	const struct word *words =
	    WORDS({ "ok", MARK_PASSED }, { "OK", MARK_PASSED }, { "expected failure", MARK_PASSED },
	        { "skipped", MARK_SKIPPED }, { "FAIL", MARK_FAILED }, { "ERROR", MARK_FAILED });
	struct str rest = line = text_trim(line), name = str("");
	enum test_mark mark =
	    skip_word(&rest, WORDS({ "FAIL:", MARK_FAILED }, { "ERROR:", MARK_FAILED }));

	if (mark) {
		marks_note(m, rest, mark);
		return;
	}
	if (fnmatch("test* (*.*)", line.n ? line.p : "", 0) == 0 &&
	    before(line, " ...").n == line.n)
		m->titled = bytes(arena_str(m->arena, line), line.n);
	for (struct str part; (part = before(rest, " ...")).n < rest.n;) {
		struct str after = rest = text_trim(str_from(rest, part.n + strlen(" ...")));

		part = bytes(line.p, (size_t)(part.p + part.n - line.p));
		name = name.n ? name : part;
		if ((mark = skip_word(&after, words)) && (!after.n || mark == MARK_SKIPPED)) {
			note_unittest(m, part, mark);
			return;
		}
	}
	if (name.n) {
		m->pending = bytes(arena_str(m->arena, name), name.n);
	} else if (m->pending.n && !str_eq(line, str("OK")) && (mark = skip_word(&rest, words)) &&
	    !rest.n) {
		note_unittest(m, m->pending, mark);
	}
}

/* "test_name ok", perhaps with "[OK]" or "[FAIL]" after it, for the whole file. */
static void
read_sympy(struct test_marks *m, struct str line)
{
	line = text_trim(before(before(line, " [OK]"), " [FAIL]"));

	const char *blank = last_of(line, ' ');
	struct str last = blank ? str_from(line, (size_t)(blank + 1 - line.p)) : str(""),
	           rest = line;
	enum test_mark mark = skip_word(&last,
	    WORDS({ "ok", MARK_PASSED }, { "s", MARK_SKIPPED }, { "F", MARK_FAILED },
	        { "E", MARK_FAILED }, { "X", MARK_FAILED }));

	if (mark && str_skip(&rest, "test_"))
		marks_note(m, before(line, " "), mark);
}

/* "ok 3 - name # SKIP why" */
static void
read_tap(struct test_marks *m, struct str line)
{
	enum test_mark mark;

	line = text_trim(line);
	if (!(mark = skip_word(&line, WORDS({ "ok", MARK_PASSED }, { "not ok", MARK_FAILED }))))
		return;
	line = text_trim(str_from(line, line.n ? strspn(line.p, "0123456789") : 0));
	str_skip(&line, "- ");

	struct str name = before(line, " # ");
	const char *directive = name.n < line.n ? name.p + name.n + strlen(" # ") : "";
	if (strncasecmp(directive, "skip", 4) == 0 || strncasecmp(directive, "todo", 4) == 0)
		mark = MARK_SKIPPED;
	marks_note(m, name, mark);
}

/* "--- PASS: TestName (0.00s)" */
static void
read_go(struct test_marks *m, struct str line)
{
	line = text_trim(line);

	enum test_mark mark = skip_word(&line,
	    WORDS({ "--- PASS:", MARK_PASSED }, { "--- SKIP:", MARK_SKIPPED },
	        { "--- FAIL:", MARK_FAILED }));
	if (mark)
		marks_note(m, before(line, " ("), mark);
}

const struct format formats[] = {
	{ "pytest", read_pytest, false },
	{ "unittest", read_unittest, false },
	{ "sympy", read_sympy, true },
	{ "tap", read_tap, false },
	{ "go", read_go, false },
	{ 0 },
};

const struct format *
format_find(const char *name)
{
	for (const struct format *f = formats; name && f->name; f++)
		if (strcasecmp(f->name, name) == 0)
			return f;
	return NULL;
}
