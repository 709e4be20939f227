/*
 * deployment-show FILE [WORKSPACE]: print what a deployment file means, and ask it about a folder.
 * deployment-show --roots DIR ...: print the real paths of roots.
 */
#include <inttypes.h>
#include <stdio.h>

#include "common/base/cli.h"
#include "common/deployment/deployment.h"

int
main(int argc, char **argv)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct deployment d;

	say_as("deployment-show");
	if (argc < 2)
		return STATUS_INVALID;
	if (streq(argv[1], "--roots")) {
		if (!deployment_roots_check(&arena, (const char **)argv + 2, (size_t)argc - 2))
			return cli_failure();
		for (int i = 2; i < argc; i++)
			puts(argv[i]);
		return 0;
	}
	if (!deployment_read(&arena, argv[1], &d) || (argv[2] && !deployment_approves(&d, argv[2])))
		return cli_failure();
	for (enum vm_image i = 0; i < VM_IMAGES; i++)
		printf("%s %s %s\n", vm_image_names[i], d.images[i].path,
		    digest_hex(d.images[i].sha256).s);
	for (size_t i = 0; i < d.workspace_count; i++)
		printf("workspace %s\n", d.workspaces[i]);
	printf("%s memory=%" PRId64 " cpus=%" PRId64 " disk=%" PRId64 " lifetime=%" PRId64
	       " reuse=%s %s\n",
	    d.kvm ? "kvm" : "tcg", d.memory, d.cpus, d.disk, d.lifetime_ms, d.reuse ? "yes" : "no",
	    d.qemu);
	return 0;
}
