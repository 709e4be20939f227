/*
 * An order is all that a cell needs to know of a record, private values included, as JSON that
 * can be handed to a cell that was begun before the record came.
 */
#pragma once

#include "common/record/record.h"
#include "common/store/snapshot.h"

/*
 * A setting that this runner does not know is one that it can't enforce: STATUS_UNSEALED. If the
 * record has an image, that is opened into `image`, to be kept open while the cell lives.
 */
struct json *order_make(
    const struct snapshots *, const struct record *, struct snapshot_reader *image);
