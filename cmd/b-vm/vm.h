/*
 * The venue of cells in a guest. There are three kinds of process. b-vm holds the keys of the
 * state directory, and reads nothing from the guest but two short pieces of JSON. QEMU runs in a
 * cell of its own. For each request a confined liaison speaks to the guest, and to the runner it
 * looks like a cell's init.
 */
#pragma once

#include <sys/stat.h>

#include "common/deployment/deployment.h"
#include "common/runner/runner.h"
#include "common/vm/link.h"

/* What QEMU is lent, in this order. */
enum part {
	PART_KERNEL,
	PART_INITRD,
	PART_FIRMWARE,
	PART_ROOT, /* from here on, disks */
	PART_RUNTIME,
	PART_WORKSPACE,
	PART_SCRATCH,
	PARTS
};

/* A file whose digest is known for as long as it stays as it was. */
struct known_file {
	const char *path;
	int fd;
	struct stat seen;
	struct digest sha256;
};

enum {
	FILE_INIT = VM_IMAGES,
	FILE_TOOL,
	KNOWN_FILES
};

/* One boot. */
struct machine {
	struct arena arena;
	struct cell qemu;
	struct known_file files[KNOWN_FILES];
	struct channels *channels; /* shared with each liaison */
	int workspace;             /* that disk, open for writing */
	struct hex disk;           /* names what is on it */
	struct digest tenant;      /* whose requests it takes */
	struct buf evidence;       /* run.vm, less the request's number */
	int64_t requests;
	bool sound; /* the last request left it fit for another */
};

struct vm {
	struct runner runner;
	struct deployment deployment;
	struct arena arena;
	struct plan host;
	struct machine machine; /* its qemu.init is 0 if there is none */
};

/* venue.c */
bool vm_open(struct vm *);
void vm_finish(void *vm);

/* machine.c. After a failure too, it must be ended. */
void machine_clear(struct machine *);
bool machine_boot(struct vm *, struct run *);
/* Could it take this tenant's request, and see it to its timeout? */
bool machine_can_take(const struct vm *, struct digest tenant, int64_t timeout_ms);
/* Add to the last failure what became of QEMU, and what it said. Returns false. */
bool machine_explain(struct machine *);
void machine_end(struct vm *);

/* qemu.c. The rate of the time stamp counter is measured between the first and the second. */
void qemu_start_timing(void);
struct json *qemu_command(struct arena *, const struct deployment *);
/* The order for QEMU's own cell. */
struct json *qemu_order(struct arena *, const struct deployment *, const int parts[PARTS]);
/* Looks at /dev/kvm, and does not open it. */
bool kvm_is_usable(void);

/* files.c: open the images, which must be as pinned, and our own two programs. */
bool files_open(struct vm *);
bool files_unchanged(const struct machine *);
bool file_copy(int from, int64_t size, int to, int64_t offset);

/* disks.c: make all that QEMU is lent. The last two disks are still empty. */
bool parts_make(struct vm *, const unsigned char key[LINK_KEY_SIZE], int parts[PARTS]);
bool scratch_format(int scratch);
/* Put a run's inputs and image on the workspace disk, and name them in its order. */
bool workspace_load(struct vm *, struct run *);

/* liaison.c: make `cell` stand for one in the guest. What the guest says goes in cell->order. */
bool liaison_start(struct vm *, struct cell *, const struct json *order);

/* layer.c, in the liaison: rebuild the writable layer in `upper`, storing at most `room` bytes. */
bool layer_receive(struct link *, int upper, int64_t room);

enum {
	SILENCE_MS = 120 * 1000, /* how long a guest that owes a frame is waited for */
	BOOT_ALLOWANCE_MS = 5000 /* of its lifetime, which no request may count on */
};

/* evidence.c: take into the run what the guest has said before it, and after it. */
bool evidence_before(struct run *);
void evidence_after(struct run *);

/* build.c: become the script that builds a guest. Returns only on failure. */
int build_guest(struct cli *);
