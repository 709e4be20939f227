#pragma once

/*
 * As a sixth argument, this keeps a renameat2(2) from being shown to init, which lets init's own
 * through. It is no secret: a workload that uses it merely does without the help.
 */
enum {
	RENAME_UNWATCHED = 0x62756c6b
};
