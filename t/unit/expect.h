/* For unit tests of text: expectations that name the case that failed, and seeded chance. */
#pragma once

#include <stdio.h>

#include "common/base/text.h"

/* A literal that may hold NUL. */
#define BYTES(literal) bytes(literal, sizeof(literal) - 1)
#define EXPECT(condition, about) expect_at(__LINE__, condition, #condition, about)

static int expectations, disappointments;

static inline void
expect_at(int line, bool holds, const char *condition, struct str about)
{
	AUTO_BUF struct buf shown = { 0 };

	expectations++;
	if (holds)
		return;
	disappointments++;
	text_escape(&shown, about);
	printf("line %d: %s is false for: %.300s\n", line, condition, buf_cstr(&shown));
}

/* What main() returns. */
static inline int
expect_end(void)
{
	if (disappointments || !expectations)
		return 1;
	puts("ok");
	return 0;
}

/* A number below the bound, from a xorshift generator: every run draws the same ones. */
static inline size_t
draw(size_t bound)
{
	static uint64_t state = 8785;

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return (size_t)(state % bound);
}
