/*
 * Writing a tree to disk as an overlayfs layer. Modes are reduced to 0644 and 0755, so that the
 * layer holds nothing that its manifest does not say.
 */
#pragma once

#include "common/store/manifest.h"

/*
 * Create a file or link in the layer with one of the two functions below, or else make it
 * ENTRY_OMITTED. It is called on several threads at once.
 */
typedef bool layer_fill(void *source, struct entry *, int layer);

/* These set the entry's size and digest from the bytes that they write. */
bool layer_put_file(int layer, struct entry *, int in);
bool layer_put_watched(int layer, struct entry *, int in, const struct watcher *);
bool layer_put_link(int layer, struct entry *, const char *target);

/*
 * Fill the empty directory `layer` so that, laid over `base`, it shows the sorted `tree`. Entries
 * marked as inherited are left to the base, which may be NULL. Marking them in the base too
 * saves looking them up.
 */
bool layer_write(
    int layer, struct manifest *tree, const struct manifest *base, layer_fill *, void *source);

/* Make an empty directory that the workload owns, and open it. */
int layer_new(int dir, const char *name);
/* The top of an overlay shows its upper directory's time, so give that the lower one's. */
bool layer_date_as(int upper, int lower);
