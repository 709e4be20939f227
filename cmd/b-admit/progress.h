/*
 * One line on standard error that says how far a long admission has come, and is then wiped. It
 * is shown only in the foreground of a terminal.
 */
#pragma once

#include "common/base/base.h"

void progress_start(void);
/* Count afresh. The total of bytes is 0 if it is not known. */
void progress_phase(const char *doing, int64_t total_bytes);
/* Any thread may call this. */
void progress_add(int64_t files, int64_t bytes);
void progress_end(void);
