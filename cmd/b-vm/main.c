#include "cmd/b-vm/vm.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/record/stage.h"

static const struct flag flags[] = {
	{ 'n', "dry-run", NULL, "print the QEMU command, and run nothing" },
	{ 0 },
};

static int
print_command(struct vm *vm)
{
	AUTO_BUF struct buf text = { 0 };

	qemu_start_timing();

	const struct json *words = qemu_command(&vm->arena, &vm->deployment);
	for (size_t i = 0; i < words->n; i++) {
		text_quote(&text, json_to_bytes(&vm->arena, json_item(words, i)));
		buf_putc(&text, i + 1 < words->n ? ' ' : '\n');
	}
	return cli_print(buf_str(&text));
}

int
main(int argc UNUSED, char **argv)
{
	struct cli cli = {
		.tool = "b-vm",
		.usage = "usage: b-vm [flags] deployment-file\n"
		         "       b-vm build [flags] directory\n"
		         "Run each permitted request on standard input in a cell, in a microVM.",
		.tables = { runner_flags, flags },
	};
	static struct vm vm = { .runner.live = { -1, -1, -1 } };
	struct stage stage = { .step = STEP_RUN,
		.tool = &vm,
		.work = runner_work,
		.finish = vm_finish,
		.filter.slow = true };
	bool dry = false;

	cli_start(&cli, argv);
	if (cli_verb(&cli, "build"))
		return build_guest(&cli);
	for (int flag; (flag = cli_next(&cli));) {
		runner_take_flag(&vm.runner, &stage.filter, &cli);
		dry |= flag == 'n';
	}
	if (cli.count != 1)
		cli_misuse(&cli, "name one deployment file; \"b-vm build\" makes one");
	runner_check_flags(&vm.runner, &stage.filter, &cli);
	if (!deployment_read(&vm.arena, cli.operands[0], &vm.deployment))
		return cli_failure();
	if (dry)
		return print_command(&vm);
	if (!vm_open(&vm) || !stage_open(&stage, &vm.runner.store.state) || !signals_catch())
		return cli_failure();
	return stage_run(&stage);
}
