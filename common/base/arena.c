#include "common/base/arena.h"

#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/buf.h"
#include "common/base/error.h"
#include "common/base/file.h"

#ifdef ARENA_APART
/* A chunk of just the right size for each allocation, so that a sanitizer sees an overrun. */
enum {
	CHUNK_SIZE = 0,
	ALIGN = 1
};
#else
enum {
	CHUNK_SIZE = 32 * KiB,
	ALIGN = 8
};
#endif

struct chunk {
	struct chunk *older;
	size_t size;
	char data[];
};

static _Noreturn void
out_of_memory(void)
{
	write_all(2, str(tool_name()));
	write_all(2, str(": out of memory\n"));
	_exit(STATUS_ERROR);
}

static size_t
product(size_t count, size_t size)
{
	size_t total;

	if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2)
		out_of_memory();
	return total;
}

void *
must_realloc(void *old, size_t count, size_t size)
{
	size_t total = product(count, size);
	void *p = realloc(old, total ? total : 1);

	if (!p)
		out_of_memory();
	return p;
}

static void *
take(struct arena *a, size_t n)
{
	n = (n + ALIGN - 1) & ~(size_t)(ALIGN - 1);
	if (!a->next || n > (size_t)(a->end - a->next)) {
		size_t size = n > CHUNK_SIZE ? n : CHUNK_SIZE;
		struct chunk *c = must_realloc(NULL, 1, sizeof(*c) + size);

		*c = (struct chunk){ .older = a->chunks, .size = size };
		*a = (struct arena){ c, c->data, c->data + size };
	}
	a->next += n;
	return a->next - n;
}

void *
arena_alloc(struct arena *a, size_t count, size_t size)
{
	size_t total = product(count, size);

	return memset(take(a, total), 0, total);
}

char *
arena_str(struct arena *a, struct str s)
{
	char *copy = take(a, s.n + 1);

	if (s.n)
		memcpy(copy, s.p, s.n);
	copy[s.n] = '\0';
	return copy;
}

char *
arena_printf(struct arena *a, const char *format, ...)
{
	AUTO_BUF struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	return arena_str(a, buf_str(&text));
}

void
arena_reset(struct arena *a)
{
	struct chunk *c = a->chunks;

	while (c && (c->older || c->size != CHUNK_SIZE)) {
		struct chunk *older = c->older;

		free(c);
		c = older;
	}
	*a = c ? (struct arena){ c, c->data, c->data + c->size } : (struct arena){ 0 };
}

void
arena_free(struct arena *a)
{
	arena_reset(a);
	free(a->chunks);
	*a = (struct arena){ 0 };
}
