/* The host's own files: passwd, os-release, uid_map and a cgroup's. The input is each of them. */
#include "common/base/file.h"
#include "t/fuzz/lib/fuzz.h"

static struct str content;

#define file_read(dir, path, limit, out) ((void)(dir), (void)(path), buf_put(out, content), true)
/* NOLINTBEGIN(bugprone-suspicious-include): for their readers */
#include "common/cell/system.c"
#include "common/deployment/roots.c"
#include "common/store/owner.c"
/* Last, since its names would shadow theirs. */
#include "common/cell/cgroup.c"
/* NOLINTEND(bugprone-suspicious-include) */

void
fuzz(struct arena *arena, struct str input)
{
	struct json *system = json_new(arena, JSON_OBJECT);

	content = input;
	json_set_text(system, "os", os_name(arena));
	must_round_trip(arena, system);
	spares_accounts("/srv");
	nobody_exists("");
	get_number(-1, "", "oom_kill ");
	controllers_in(-1, "");
}
