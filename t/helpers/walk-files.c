/* usage: walk-files BUDGET. Walk the current directory, since the real budget is out of reach. */
#include <fcntl.h>
#include <stdio.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/store/walk.h"

int
main(int argc, char **argv)
{
	struct walk how = { .budget = default_budget };
	AUTO_MANIFEST struct manifest tree = { 0 };
	AUTO_CLOSE int top = open(".", O_RDONLY | O_DIRECTORY);

	if (argc != 2 || !text_to_int(str(argv[1]), &how.budget.files))
		return STATUS_INVALID;
	if (!tree_walk(top, &how, &tree)) {
		puts(error_text());
		return (int)error_status();
	}
	printf("%zu entries\n", tree.n);
	return 0;
}
