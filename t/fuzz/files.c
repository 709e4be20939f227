/* More of the state directory: approvers, pins, a message, the alerts seen, and a snapshot's note.
 */
#include <stdlib.h>
#include <unistd.h>

#include "cmd/b-domain/inbox.h"
#include "cmd/b-mcp/pins.h"
#include "common/approval/approval.h"
#include "common/approval/roll.h"
#include "common/domain/alert.h"
#include "common/store/snapshot.h"
#include "t/fuzz/lib/fuzz.h"

static void
raise_after(struct arena *arena, int dir, struct str seen)
{
	struct json *alert =
	    json_parse(arena, str("{\"behaviour\":1,\"root\":\"a\",\"time\":\"t\"}"));
	struct hex digest = digest_hex(digest_of_json(json_get(alert, "behaviour")));

	scratch_put(dir, arena_printf(arena, ALERTS "/seen-%.2s", digest.s), seen);
	alert_raise(dir, alert, false);
	must_round_trip(arena, alert);
}

void
fuzz(struct arena *arena, struct str input)
{
	struct state state = { .fd = scratch() };
	static struct inbox box = { .domain = "team" };
	struct snapshot found;
	struct json *message;
	bool this_boot;

	setenv("BULKHEAD_HOME", scratch_path(), 1);
	scratch_put(state.fd, ROLL_DIR "/" ROLL_FILE, take_field(arena, &input));
	approver_find(json_get(roll_load(arena), "approvers"), "SHA256:a");

	scratch_put(state.fd, "mcp/pins/m", take_field(arena, &input));
	pins_check(&state, arena, "m", json_parse(arena, str("[{\"name\":\"a\"}]")));

	scratch_put(box.dir = state.fd, "1", take_field(arena, &input));
	inbox_get(&box, arena, 1, &message);

	raise_after(arena, state.fd, take_field(arena, &input));

	if (symlinkat(arena_str(arena, input), state.fd, "note") == 0)
		note_read(&(struct snapshots){ .trees = state.fd, .layers = state.fd }, "note",
		    &found, &this_boot);
}
