/*
 * A fuzzer can't forge, but a signer may be hostile. The linker puts these in the way of four
 * checks, so that what lies behind them is reached.
 */
#include "common/bundle/members.h"
#include "common/domain/sum.h"
#include "t/fuzz/lib/fuzz.h"

int __wrap_crypto_sign_verify_detached(
    const unsigned char *, const unsigned char *, unsigned long long, const unsigned char *);
bool __real_chain_holds(const struct json *), __wrap_chain_holds(const struct json *);
__typeof__(sum_holds) __real_sum_holds, __wrap_sum_holds;
__typeof__(extent_read) __real_extent_read, __wrap_extent_read;

/* Every signature holds but one that starts with two zeros. */
int
__wrap_crypto_sign_verify_detached(const unsigned char *signature,
    const unsigned char *message UNUSED, unsigned long long size UNUSED,
    const unsigned char *key UNUSED)
{
	return signature[0] || signature[1] ? 0 : -1;
}

bool
__wrap_chain_holds(const struct json *record)
{
	return __real_chain_holds(record) || json_count(json_get(record, "events"));
}

bool
__wrap_extent_read(int fd, const struct extent *e, const char *name, struct buf *text, int out)
{
	return __real_extent_read(fd, e, name, text, out) ||
	    (error_status() == STATUS_FORGED && e->sha256.b[0]);
}

bool
__wrap_sum_holds(struct json *object)
{
	return __real_sum_holds(object) || json_is(object, JSON_OBJECT);
}

/* No input may lead to the network. */
void __wrap_socket(void), __wrap_getaddrinfo(void);

void
__wrap_socket(void)
{
	broken(__FILE__, __LINE__, "no socket is made");
}

void
__wrap_getaddrinfo(void)
{
	broken(__FILE__, __LINE__, "no name is looked up");
}
