/* Jobs must die with their parent, which takes Linux. b-verify uses threads, and asks for none. */
#include "common/base/error.h"
#include "common/record/loop.h"

bool
jobs_run(struct loop *l UNUSED)
{
	return fail(STATUS_ERROR, "this build has no jobs; build with ./configure and make");
}
