/* Parts of a record in words. The caller escapes them. */
#pragma once

#include "common/json/json.h"

/* What was asked, for people: a command's words, or "[read] src/a.c". NULL with no request. */
const char *request_title(struct arena *, const struct json *request);
/* "coder, under team", or NULL for a record in no domain. */
const char *record_domain(struct arena *, const struct json *record);
/* The labels that it was decided or run under, with commas; or NULL for none. */
const char *record_labels(struct arena *, const struct json *record);
/* What the rules said: "allow by rule tests". */
const char *rule_verdict(struct arena *, const struct json *record);
/* Who made the verdict stricter than the rule's, and why; or NULL. */
const char *decision_tightening(struct arena *, const struct json *record);
/* What b-verify found of its approval: "yes, from alice"; or NULL. */
const char *approval_in_words(struct arena *, const struct json *record);
/* What could not be admitted: "2 paths: a b"; or NULL. */
const char *inputs_omitted(struct arena *, const struct json *record);
/* What a runner with no cell did: "made domain coder, ...", or NULL. */
const char *run_deed(struct arena *, const struct json *run);
/* That its outputs are held back, and why; or NULL. A receipt can't know of a later release. */
const char *run_quarantine(struct arena *, const struct json *run);
/* What is known of its private output: "size, proved to be from 0 to 9"; or NULL. */
const char *run_private(struct arena *, const struct json *record);
/* "a VM under kvm", or NULL for a run that had none. */
const char *run_vm(struct arena *, const struct json *run);
/* Of such a run: "kernel 0123456789abcdef, modules ...". */
const char *run_vm_images(struct arena *, const struct json *run);
#define GUESTS_WORD "the walls inside are the guest's word"
/* How a run that started ended, for people: "exit 0, 0.81 s", "timeout, 10m 2s". */
const char *run_ending(struct arena *, const struct json *run);
/* What the bulla tool would say of the receipt that this record or stand-in came from. */
const char *bulla_verdict(struct arena *, const struct json *record);
