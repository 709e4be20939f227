/* A line that comes to a stage. None without our stamp is taken, and one that we stamp is. */
#include "common/record/stage.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	static const unsigned char secret[SECRET_SIZE];
	struct stage first = { .step = STEP_CANON, .secret = secret },
	             next = { .step = STEP_POLICY, .secret = secret };
	struct record r = { .arena = arena, .line.text = input };
	AUTO_BUF struct buf line = { 0 };

	say_as("b-canon");
	stage_take(&next, &r);
	MUST(r.status != STATUS_OK);
	stage_give(&first, &r, &line);
	r = (struct record){ .arena = arena, .line.text = text_trim(buf_str(&line)) };
	stage_take(&next, &r);
	MUST(r.status != STATUS_OK && !r.complaint);

	const struct json *record = json_parse(arena, input);
	chain_holds(record);
	chain_runner(record);
}
