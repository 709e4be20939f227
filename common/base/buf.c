#include "common/base/buf.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/base/arena.h"

void
buf_grow(struct buf *b, size_t more)
{
	size_t need = b->n + more + 1, cap = b->cap ? 2 * b->cap : 1000;

	b->cap = cap > need ? cap : need;
	b->p = must_realloc(b->p, 1, b->cap);
}

void
buf_vprintf(struct buf *b, const char *format, va_list args)
{
	va_list again;

	va_copy(again, args);
	char *room = buf_room(b, 0);
	int n = vsnprintf(room, b->cap - b->n, format, args);
	if (n > 0 && (size_t)n >= b->cap - b->n)
		vsnprintf(buf_room(b, (size_t)n), (size_t)n + 1, format, again);
	va_end(again);
	if (n > 0)
		b->n += (size_t)n;
}

void
buf_printf(struct buf *b, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buf_vprintf(b, format, args);
	va_end(args);
}

void
buf_int(struct buf *b, int64_t value)
{
	char digits[20], *end = digits + sizeof(digits), *p = end;
	uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;

	do
		*--p = (char)('0' + rest % 10);
	while (rest /= 10);
	if (value < 0)
		buf_putc(b, '-');
	buf_put(b, bytes(p, (size_t)(end - p)));
}

void
buf_free(struct buf *b)
{
	free(b->p);
	*b = (struct buf){ 0 };
}
