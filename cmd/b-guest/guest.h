/* Process 1 of b-vm's guest. It builds a cell for each order, as b-cell does on a host. */
#pragma once

#include "common/cell/evidence.h"
#include "common/vm/link.h"

#define RUNTIME "/run/runtime"

struct guest {
	struct link link;
	struct store store;
	struct snapshots snapshots;
	struct arena arena;
	struct plan plan;
	struct hex disk; /* what the mounted workspace disk holds; empty if there is none */
};

/* boot.c: from the kernel's first root to the guest's own, with the link open. */
bool guest_boot(struct guest *);
/* Mount the disks that the host fills while the guest boots. `disk` names what it has put there. */
bool guest_mount(struct guest *, const char *disk);

/* serve.c: carry out one order. Fails only if the guest can't go on. */
bool serve_order(struct guest *);

/* layer.c: fill the cell's writable layer with a copy of the inputs, or else just date it. */
bool layer_prepare(int upper, int inputs, bool is_copy);
/* Send what it holds after the run. */
bool layer_send(struct link *, int upper, int inputs);
