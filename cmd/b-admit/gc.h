/* Keeping the store within its bound, without taking what anyone still needs. */
#pragma once

#include "cmd/b-admit/admit.h"

/* The verbs. Each takes main()'s argv, with the verb as argv[1], and opens what it needs. */
int gc_main(char **argv);
int pin_main(char **argv); /* pin and unpin */

/* The stage's work: admit_work(), with a lease on what it leaves for the later stages. */
bool lease_work(void *admit, struct record *);
