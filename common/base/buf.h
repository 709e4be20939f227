/* A growing run of bytes. A zeroed buf is empty. */
#pragma once

#include <stdarg.h>

#include "common/base/base.h"

struct buf {
	char *p;
	size_t n, cap;
};

#define AUTO_BUF __attribute__((cleanup(buf_free)))

void buf_grow(struct buf *, size_t more);
void buf_printf(struct buf *, const char *format, ...) PRINTF(2, 3);
void buf_vprintf(struct buf *, const char *format, va_list) PRINTF(2, 0);
void buf_int(struct buf *, int64_t);
void buf_free(struct buf *);

/* Room for `more` bytes and a NUL. The caller fills it, and adds to b->n. */
static inline char *
buf_room(struct buf *b, size_t more)
{
	if (!b->p || more >= b->cap - b->n)
		buf_grow(b, more);
	return b->p + b->n;
}

static inline void
buf_put(struct buf *b, struct str s)
{
	if (s.n)
		memcpy(buf_room(b, s.n), s.p, s.n);
	b->n += s.n;
}

static inline void
buf_putc(struct buf *b, char c)
{
	*buf_room(b, 1) = c;
	b->n++;
}

static inline void
buf_puts(struct buf *b, const char *s)
{
	buf_put(b, str(s));
}

static inline struct str
buf_str(const struct buf *b)
{
	return (struct str){ b->p ? b->p : "", b->n };
}

static inline char *
buf_cstr(struct buf *b)
{
	*buf_room(b, 0) = '\0';
	return b->p;
}
