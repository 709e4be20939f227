/* A script, and the same text as a command's words, through the shell reader and the classifiers.
 */
#include "common/authority/command.h"
#include "t/fuzz/lib/fuzz.h"

void
fuzz(struct arena *arena, struct str input)
{
	const char *script[] = { "sh", "-c", arena_str(arena, input) };
	struct words words = { arena_alloc(arena, input.n + 1, sizeof(char *)), 0 };

	command_signs(arena, ".", (struct words){ script, LEN(script) });
	for (struct str word; str_cut(&input, ' ', &word);)
		words.v[words.n++] = arena_str(arena, word);
	words.v[words.n++] = arena_str(arena, input);
	words.v = (const char **)exact(arena, bytes(words.v, words.n * sizeof(char *))).p;
	command_signs(arena, "src", words);
	command_installs(arena, words, true);
}
