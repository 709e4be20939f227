/*
 * Hold permit.pml to the events in $TRACE, such as "0.start 0.spend freeze". A step with an event
 * can be taken only if that is the next one. So the trace is a path of the model if the search
 * gets to its end. The verifier's last "trace:" line is the verdict.
 */
c_decl {
\#include <stdio.h>
\#include <stdlib.h>
\#include <string.h>

	static int
	is_next(int seen, int who, const char *name)
	{
		static int farthest = -1;
		const char *rest = getenv("TRACE");
		char next[32], wanted[32];

		for (int i = 0, n; i <= seen; i++, rest += n) {
			if (sscanf(rest, "%31s%n", next, &n) != 1) {
				puts("trace: accepted");
				exit(0);
			}
		}
		if (seen > farthest)
			printf("trace: rejected at %d, %s\n", (farthest = seen) + 1, next);
		snprintf(wanted, sizeof(wanted), "%d.%s", who, name);
		return strcmp(next, who < 0 ? name : wanted) == 0;
	}
}

byte seen;

/* Spin takes a plain call for a side effect. */
#define ON(who, event, guard) c_expr { (is_next)(now.seen, who, #event) } && (guard) -> seen++
#define TRACING true
