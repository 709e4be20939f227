#include "cmd/b-admit/gc.h"

int
gc_main(char **argv UNUSED)
{
	return STATUS_INVALID;
}

int
pin_main(char **argv UNUSED)
{
	return STATUS_INVALID;
}

bool
lease_work(void *admit, struct record *r)
{
	return admit_work(admit, r);
}
