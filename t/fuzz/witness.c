/* Requests to a witness, each a method, a path and a body. The size that it holds never falls. */
#include "cmd/b-witness/witness.h"
#include "t/fuzz/lib/fuzz.h"

#define ORIGIN "example.org/log"

static int64_t
size_held(struct witness *w)
{
	AUTO_BUF struct buf note = { 0 };
	struct checkpoint c = { 0 };

	MUST(memory_latest(&w->memory, digest_of(str(ORIGIN)), &note));
	MUST(!note.n || checkpoint_parse(buf_str(&note), &c));
	return c.size;
}

void
fuzz(struct arena *arena, struct str input)
{
	struct log log = { ORIGIN, *test_trust() };
	struct witness w = { .name = "witness.example", .logs = &(struct logs){ &log, 1 } };
	AUTO_BUF struct buf forks = { 0 };

	w.key = *test_key();
	MUST(memory_open(&w.memory, ":memory:", true));
	for (int64_t held = 0; input.n; held = size_held(&w)) {
		AUTO_MESSAGE struct http_message m = { 0 };
		struct http_answer answer = { 0 };

		m.method = arena_str(arena, take_field(arena, &input));

		struct http_request request = { &m, take_field(arena, &input), "peer" };
		buf_put(&m.body, take_field(arena, &input));
		witness_handle(&w, &request, &answer);
		must_be_harmless(buf_str(&answer.body));
		MUST(answer.status != HTTP_STATUS_INTERNAL_SERVER_ERROR && size_held(&w) >= held);
		buf_free(&answer.body);
	}
	MUST(memory_list_forks(&w.memory, &forks));
	memory_close(&w.memory);
}
