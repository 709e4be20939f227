/* What a cell's own processes call. */
#pragma once

#include <sys/socket.h>

#include "common/cell/cell.h"

/* init.c. `fd` is sent along, unless it is -1. */
bool tell(const struct cell *, enum report_kind, int value, const char *text, int fd);
/* Listen at the address, and hand that to the runner, for the broker. */
bool offer_listener(const struct cell *, int index, const void *address, socklen_t size);
bool close_from(int fd);

/* supervise.c: init's life once the workload is released. `signals` are blocked. */
_Noreturn void supervise(struct cell *, pid_t workload, const sigset_t *signals);

/* rename.c: answer one notification. */
void rename_attend(int listener);

/* walls.c */
bool become_user(uid_t);
bool raise_loopback(void);
bool fix_identity(const struct grant *);
bool drop_capabilities(void);
/* Sets c->renames. */
bool load_seccomp(struct cell *);
bool set_limits(const struct grant *);
bool enter_landlock(struct cell *);
