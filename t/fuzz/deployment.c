/* A deployment file. "@" stands for the folder that it is in. */
#include "common/deployment/deployment.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	AUTO_BUF struct buf text = { 0 };
	struct deployment d;
	int dir = scratch();

	for (struct str before; str_cut(&input, '@', &before);) {
		buf_put(&text, before);
		buf_puts(&text, scratch_path());
	}
	buf_put(&text, input);
	scratch_put(dir, "vm.conf", buf_str(&text));
	scratch_put(dir, "work/file", str(""));
	if (deployment_read(arena, arena_printf(arena, "%s/vm.conf", scratch_path()), &d))
		MUST(d.workspace_count && !deployment_approves(&d, d.path));
}
