/* The scan gate: the policy's scanner sees the snapshot before anything runs on it. */
#pragma once

#include "cmd/b-admit/admit.h"

/*
 * Scan the snapshot that `inputs` describes, and set inputs.scan. There is nothing to do if the
 * grant names no scanner. A refusal sets inputs.scan too, so the caller keeps `inputs` in the
 * record whatever is returned.
 */
bool scan_gate(const struct admit *, const struct record *, struct json *inputs);
