/* The root file system that grant.root.image names. */
#pragma once

#include "cmd/b-admit/admit.h"

/* Snapshot it, and return inputs.image. These two name the image in their errors. */
struct json *admit_image(const struct admit *, const struct record *);
/* Snapshot its folder grant.root.workspace, and return `inputs`. */
struct json *admit_image_folder(
    const struct admit *, const struct record *, const struct json *image);
