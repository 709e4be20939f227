/*
 * usage: valgrind range-secrets [branch]
 *
 * Commit and prove with the value, the blinding and every random byte marked as undefined, so
 * that memcheck reports any branch or address that depends on them. Prints the count of reports.
 * With an argument there is such a branch.
 */
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "cmd/b-range/range.h"

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>

#define SECRET(x) (void)VALGRIND_MAKE_MEM_UNDEFINED(&(x), sizeof(x))
#define PUBLIC(x) (void)VALGRIND_MAKE_MEM_DEFINED(&(x), sizeof(x))

/* In place of the C library's. */
int
getentropy(void *out, size_t size)
{
	bool ok = getrandom(out, size, 0) == (ssize_t)size;

	(void)VALGRIND_MAKE_MEM_UNDEFINED(out, size);
	return ok ? 0 : -1;
}

static bool
prove(struct claim c, struct buf *proof, bool branch)
{
	char digits[] = "-0000000000000000123";
	struct opening o = { .blinding = scalar_random() };

	digits[0] = c.bits ? '0' : '-';
	SECRET(digits);

	bool told[] = { number_parse(bytes(digits, sizeof(digits) - 1), &o.value), false, false };
	SECRET(o);
	c.commitment = opening_commitment(&o);
	PUBLIC(c.commitment);
	told[1] = claim_is_true(&c, &o);
	told[2] = scalar_is_canonical(o.blinding);
	if (branch && o.value & 1)
		close(-1);
	claim_prove(&c, &o, proof);
	PUBLIC(told);
	return told[0] && told[1] && told[2];
}

int
main(int argc, char **argv UNUSED)
{
	AUTO_BUF struct buf proof = { 0 };

	/* A static C library earns reports of its own as it starts, and in malloc. */
	buf_room(&proof, 4 * KiB);

	unsigned before = VALGRIND_COUNT_ERRORS;
	bool ok =
	    prove((struct claim){ .bounds = { -200, 55 }, .label = str("") }, &proof, argc > 1) &&
	    prove((struct claim){ .bounds = { 0, 65535 }, .bits = 16, .label = str("") }, &proof,
	        false);

	printf("%u\n", VALGRIND_COUNT_ERRORS - before);
	return !ok;
}
#else
int
main(void)
{
	return puts("built without valgrind's headers") < 0;
}
#endif
