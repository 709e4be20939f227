/*
 * usage: cell-hobble FAULT[,FAULT ...] COMMAND [ARGUMENT ...]
 *
 * Run a command as if on a kernel that is missing something. A fault is fail:CALL, which makes the
 * system call fail with EPERM, or lie:CALL, which makes it return 0 and do nothing. After CALL,
 * "=N" narrows it to a first argument of N, and "&N" to one that has those bits.
 */
#include <err.h>
#include <errno.h>
#include <seccomp.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/base.h"

static void
add_fault(scmp_filter_ctx filter, char *fault)
{
	const char *how = strsep(&fault, ":");
	char *condition = fault ? strpbrk(fault, "=&") : NULL;
	struct scmp_arg_cmp first = { .arg = 0, .op = SCMP_CMP_MASKED_EQ };

	if (!fault || (!streq(how, "fail") && !streq(how, "lie")))
		errx(99, "a fault is fail:CALL or lie:CALL");
	if (condition) {
		first.datum_b = strtoull(condition + 1, NULL, 0);
		first.datum_a = *condition == '&' ? first.datum_b : UINT32_MAX;
		*condition = '\0';
	}
	if (seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(streq(how, "lie") ? 0 : EPERM),
	        seccomp_syscall_resolve_name(fault), condition ? 1 : 0, &first) < 0)
		errx(99, "can't add a rule for %s", fault);
}

int
main(int argc, char **argv)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	if (argc < 3 || !filter)
		errx(99, "usage: cell-hobble FAULT[,FAULT ...] COMMAND [ARGUMENT ...]");
	for (char *fault, *rest = argv[1]; (fault = strsep(&rest, ","));)
		add_fault(filter, fault);
	/* Root needs no no_new_privs to load a filter, so for root that wall can go missing too. */
	if (seccomp_attr_set(filter, SCMP_FLTATR_CTL_NNP, geteuid() != 0) < 0 ||
	    seccomp_load(filter) < 0)
		errx(99, "can't load the filter");
	execvp(argv[2], argv + 2);
	err(99, "%s", argv[2]);
}
