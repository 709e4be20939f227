/* What /proc says of a workload, which chooses its own name: stat, status and mountinfo. */
#include "common/cell/observe.c" /* NOLINT(bugprone-suspicious-include): for its readers */
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	static struct plan_step usr = { .kind = PLAN_HOST_DIRECTORY, .path = "/a b" };
	static struct cell cell = { .plan = { .steps = &usr, .n = 1 } };
	struct usage used = { 0 };
	int proc = scratch();

	scratch_put(proc, "2/stat",
	    str(arena_printf(arena, "2 (%.15s) S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 3 0 9 9 1 0\n",
	        arena_str(arena, take_field(arena, &input)))));
	sample_processes(proc, &used);
	MUST(used.cpu_ms == 0 && used.processes == 3 && used.memory == sysconf(_SC_PAGESIZE));

	struct view v = { &cell, arena, .status = arena_str(arena, take_field(arena, &input)) };
	v.mounts = arena_str(arena, input);
	see_unprivileged(&v);
	see_capabilities(&v);
	see_pivot_root(&v);
	see_mounts(&v);
}
