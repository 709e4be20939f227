#pragma once

#include "common/json/json.h"

/* How a run that started ended, for people: "exit 0, 0.81 s", "timeout, 10m 2s". */
const char *run_ending(struct arena *, const struct json *run);
