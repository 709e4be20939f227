/* The file that describes a guest and where it may be used: bulkhead-vm(5). */
#pragma once

#include "common/crypto/digest.h"

enum {
	DEPLOYMENT_FILE_MAX = 64 * KiB,
	DEPLOYMENT_ROOTS_MAX = 256
};

enum vm_image {
	VM_KERNEL,
	VM_MODULES,
	VM_ROOT,
	VM_FIRMWARE,
	VM_IMAGES
};

extern const char *const vm_image_names[VM_IMAGES];

struct deployment {
	const char *path;     /* real */
	struct digest sha256; /* of the file's bytes */
	struct {
		const char *path; /* real */
		struct digest sha256;
	} images[VM_IMAGES];
	const char *qemu;        /* absolute */
	const char **workspaces; /* real */
	size_t workspace_count;
	bool kvm, reuse;
	int64_t memory, disk, cpus, lifetime_ms;
};

/* Opens no image and no device. A bad file fails with STATUS_INVALID. */
bool deployment_read(struct arena *, const char *path, struct deployment *);
/* Is it a regular file that only we or root can change? Fails with STATUS_INVALID. */
bool deployment_may_trust(int fd, const char *path);
/* Open such a file to read, or return -1. */
int deployment_open(const char *path);

/* May these be a file's workspace roots? Each is replaced by its real path. */
bool deployment_roots_check(struct arena *, const char **roots, size_t count);
/* Fails with STATUS_REFUSED. */
bool deployment_approves(const struct deployment *, const char *real_workspace_path);
