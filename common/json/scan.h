/* Looking at eight bytes at once, since most text needs no attention. Private to json/. */
#pragma once

#include "common/base/base.h"

enum {
	WORD = sizeof(uint64_t)
};
#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

static inline uint64_t
word_at(const char *p)
{
	uint64_t word;

	memcpy(&word, p, sizeof(word));
	return word;
}

/* Such a byte is the only kind to gain its top bit in the subtraction. `bound` is at most 128. */
static inline bool
word_has_below(uint64_t word, unsigned bound)
{
	return (word - EACH_BYTE(bound)) & ~word & EACH_BYTE(0x80);
}

static inline bool
word_has(uint64_t word, unsigned char c)
{
	return word_has_below(word ^ EACH_BYTE(c), 1);
}

static inline bool
word_needs_escape(uint64_t word)
{
	return word_has_below(word, 0x20) || word_has(word, '"') || word_has(word, '\\');
}

/* Printable ASCII with no backslash. */
static inline bool
word_is_plain(uint64_t word)
{
	return !(word & EACH_BYTE(0x80)) && !word_has_below(word, 0x20) && !word_has(word, '\\');
}
