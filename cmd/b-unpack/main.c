#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cmd/b-unpack/unpack.h"
#include "common/base/cli.h"
#include "common/base/path.h"
#include "common/walls/landlock.h"

/* An xz file chooses how much memory it takes to decompress. */
#define UNPACK_MEMORY_MAX ((rlim_t)2 * GiB)

static const struct flag flags[] = {
	{ 'b', "budget", "JSON", "the budgets and excludes, as in a grant's admit" },
	{ 'd', "dir", "FOLDER", "take only this folder of the archive" },
	{ 'i', "image", NULL, "the source is a root file system" },
	{ 't', "tag", "TAG", "which of its images to take" },
	{ 0 },
};

struct job {
	int source, work;
	bool is_directory;
	const char *tag;
	struct budget budget;
	struct tree tree;
};

static void
read_flags(struct cli *cli, struct arena *arena, struct job *j)
{
	const struct json *budget = NULL;

	for (int flag; (flag = cli_next(cli));) {
		if (flag == 'b') {
			budget = json_parse(arena, str(cli->value));
			if (!json_is(budget, JSON_OBJECT))
				cli_misuse(cli, "--budget wants a JSON object");
		} else if (flag == 'd') {
			j->tree.folder = path_clean(arena, cli->value);
			if (!j->tree.folder || *j->tree.folder == '/')
				cli_misuse(cli, "--dir wants a folder within the archive");
		} else if (flag == 'i') {
			j->tree.is_root = true;
		} else {
			j->tag = cli->value;
		}
	}
	if (streq(j->tree.folder, "."))
		j->tree.folder = NULL;
	budget_read(budget, &j->budget);
	/* Its advice, to use --exclude, is no help with an image. */
	j->budget.from_policy = budget && !j->tree.is_root;
	j->tree.budget = &j->budget;
	if (cli->count != 2)
		cli_misuse(cli, "give a source and a new directory");
	if (j->tree.is_root ? j->tree.folder || j->budget.exclude : j->tag != NULL)
		cli_misuse(cli, "--tag is for an image; --dir and excludes are for an archive");
}

static bool
open_operands(struct job *j, const char *source, const char *work)
{
	struct stat st;

	j->source = streq(source, "-") ? STDIN_FILENO
	                               : open(source, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (j->source < 0 || fstat(j->source, &st) < 0)
		return fail(STATUS_REFUSED, "%s: %s", source, strerror(errno));
	j->is_directory = S_ISDIR(st.st_mode);
	if (!S_ISREG(st.st_mode) && !(j->is_directory && j->tree.is_root))
		return fail(STATUS_REFUSED, "it is not a file");
	umask(022);
	j->work = mkdir(work, 0700) < 0 ? -1 : open(work, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return j->work >= 0 || fail_errno("can't make %s", work);
}

static void
give_up_rights(const struct job *j)
{
	struct rlimit memory;

	if (getrlimit(RLIMIT_DATA, &memory) == 0 && memory.rlim_cur > UNPACK_MEMORY_MAX)
		setrlimit(RLIMIT_DATA, &(struct rlimit){ UNPACK_MEMORY_MAX, UNPACK_MEMORY_MAX });
	signal(SIGXFSZ, SIG_IGN);
	archive_prepare();
	confine((struct place[]){ { j->work, MAY_EDIT },
	            { j->is_directory ? j->source : -1, MAY_READ } },
	    2);
}

/* What was unpacked is not the root file system, but holds its layers. */
static bool
unpack_inner(struct job *j, struct json *result)
{
	struct tree inner = { .is_root = true, .budget = &j->budget };

	return (renameat(j->work, "tree", j->work, "layout") == 0 ||
	           fail_errno("can't move the layout")) &&
	    tree_create(&inner, j->work, "tree") &&
	    image_unpack(&inner, j->tree.top, j->tag, result) &&
	    (remove_tree(j->work, "layout") || fail_errno("can't remove the layout"));
}

static bool
unpack(struct job *j, struct json *result)
{
	struct tree *t = &j->tree;
	struct digest digest;
	const char *format;

	if (t->is_root)
		json_set_new(result, "env", JSON_OBJECT);
	if (!tree_create(t, j->work, "tree"))
		return false;
	if (j->is_directory)
		return is_layout(j->source) ? image_unpack(t, j->source, j->tag, result)
		                            : fail(STATUS_REFUSED,
		                                  "it is a directory but not an OCI layout; make a "
		                                  "tar of a root file system");
	if (!archive_unpack(t, j->source, j->work, &format, &digest))
		return false;
	if (t->is_root && is_layout(t->top))
		return unpack_inner(j, result);
	if (j->tag)
		return fail(STATUS_REFUSED, "it is a plain root file system, which has no tags");
	if (t->folder && !t->folder_found)
		return fail(STATUS_REFUSED, "the archive has no folder %s", t->folder);
	json_set_text(result, "format", format);
	json_set_digest(result, "sha256", digest);
	return true;
}

int
main(int argc UNUSED, char **argv)
{
	struct cli cli = {
		.tool = "b-unpack",
		.usage = "usage: b-unpack [flags] source directory\n"
		         "Unpack an untrusted archive or image into directory/tree, for b-admit.",
		.tables = { flags },
	};
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf line = { 0 };
	struct json *result = json_new(&arena, JSON_OBJECT);
	struct job job = { 0 };

	cli_start(&cli, argv);
	read_flags(&cli, &arena, &job);
	if (!open_operands(&job, cli.operands[0], cli.operands[1]))
		return cli_failure();
	give_up_rights(&job);
	if (!unpack(&job, result))
		return cli_failure();
	json_write(&line, result);
	buf_putc(&line, '\n');
	return cli_print(buf_str(&line));
}
