/*
 * A snapshot is an admitted tree on disk: a base layer, and perhaps one layer of differences
 * over it. Layers never change once they are in the store.
 *
 * Syncing a layer would cost more than making it. So a snapshot is believed only until the next
 * boot, when a crash could have torn it; then it is compared with its manifest before it is used.
 */
#pragma once

#include "common/store/layer.h"

struct snapshots {
	const struct store *store;
	int layers, trees;
	char boot[BOOT_ID_SIZE];
};

struct snapshot {
	struct token layers[2]; /* the top one first */
	size_t n;
};

bool snapshots_open(struct snapshots *, const struct store *);
/* Also marks it as just used. */
bool snapshot_find(const struct snapshots *, const struct summary *, struct snapshot *);
bool snapshot_publish(const struct snapshots *, const struct summary *, const struct snapshot *);
/* Read all of it: is it just what its manifest says? */
bool snapshot_recheck(const struct snapshots *, const struct summary *, const struct snapshot *);

/* A note in trees/ is named for the manifest's two digests, and says "BOOT LAYER [LAYER]". */
struct note_name {
	char s[2 * sizeof(struct hex)];
};

struct note_name note_name(const struct summary *);
/* Fails, with no message, unless the note's layers are all there. */
bool note_read(const struct snapshots *, const char *name, struct snapshot *, bool *this_boot);

/* A snapshot that is open for reading, and so is not trimmed. */
struct snapshot_reader {
	int layers[2];
};

#define AUTO_READER __attribute__((cleanup(snapshot_close)))

bool snapshot_open(const struct snapshots *, const struct snapshot *, struct snapshot_reader *);
void snapshot_close(struct snapshot_reader *);
/* The layer that holds a file or link of the snapshot. */
int snapshot_layer_of(const struct snapshot_reader *, const char *path);
/* A layer_fill whose source is a snapshot_reader. It checks what it copies against the entry. */
bool snapshot_fill(void *reader, struct entry *, int layer);
