/* Who the workload is on the host, and so who must own its snapshot, layer and pipes. */
#pragma once

#include <sys/types.h>

#include "common/base/base.h"

/* "nobody": how the kernel shows an id that a user namespace does not map. */
enum {
	OVERFLOW_ID = 65534
};

struct owner {
	uid_t uid;
	gid_t gid;
	bool other; /* not the user who started us, who is root */
};

const struct owner *workload_owner(void);
/* Give the workload `name` in `dir`; or `dir` itself, if the name is "". Reports through errno. */
bool give_to_workload(int dir, const char *name);
