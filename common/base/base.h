/* What nearly every file needs: counted strings, and a few attributes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define BULKHEAD_VERSION "0.1.0"

#define LEN(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define UNUSED __attribute__((unused))

#define KiB ((int64_t)1 << 10)
#define MiB ((int64_t)1 << 20)
#define GiB ((int64_t)1 << 30)

/* Bytes that someone else owns. They may hold NUL, and need not end in one. */
struct str {
	const char *p;
	size_t n;
};

static inline struct str
str(const char *s)
{
	return (struct str){ s, strlen(s) };
}

static inline struct str
bytes(const void *p, size_t n)
{
	return (struct str){ p, n };
}

static inline bool
str_eq(struct str a, struct str b)
{
	return a.n == b.n && (a.n == 0 || memcmp(a.p, b.p, a.n) == 0);
}

static inline struct str
str_from(struct str s, size_t offset)
{
	return (struct str){ s.p + offset, s.n - offset };
}

/* If *s starts with prefix, step over it. */
static inline bool
str_skip(struct str *s, const char *prefix)
{
	size_t n = strlen(prefix);

	if (s->n < n || memcmp(s->p, prefix, n) != 0)
		return false;
	*s = str_from(*s, n);
	return true;
}

/* If *s holds a separator, move what comes before it into *field and step over both. */
static inline bool
str_cut(struct str *s, char separator, struct str *field)
{
	const char *end = s->n ? memchr(s->p, separator, s->n) : NULL;

	if (!end)
		return false;
	*field = bytes(s->p, (size_t)(end - s->p));
	*s = str_from(*s, field->n + 1);
	return true;
}

/* Copy it, and end it with a NUL. The caller has made sure of the room. */
static inline void
str_copy(char *out, struct str s)
{
	memcpy(out, s.p, s.n);
	out[s.n] = '\0';
}

/* Equal C strings. NULL, which look-ups return for "absent", equals nothing. */
static inline bool
streq(const char *a, const char *b)
{
	return a && b && strcmp(a, b) == 0;
}

static inline int64_t
min64(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static inline int64_t
max64(int64_t a, int64_t b)
{
	return a > b ? a : b;
}
