/* What a guest says before and after a run. */
#include "cmd/b-vm/vm.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	struct record record = { .arena = arena };
	static struct run run;

	run = (struct run){ .record = &record,
		.section = json_parse(arena, str("{\"vm\":{\"guest_reported\":[]}}")) };
	run.cell.order = input_fd(input);
	run.cell.grant = (struct grant){ .exe = "make", .waived = 1U << WALL_SECCOMP };
	if (evidence_before(&run))
		must_round_trip(arena, run.system);
	evidence_after(&run);
	must_round_trip(arena, run.section);
}
