/* From an image's configuration and layers to one tree, and an environment. */
#include "cmd/b-unpack/unpack.h"

enum {
	IMAGE_ENV_MAX = 64 * KiB
};

/* Of two values for a name the later wins. A name with no value sets nothing. */
static bool
read_env(const struct json *list, struct json *env)
{
	size_t size = 0;

	for (size_t i = 0; i < json_count(list); i++) {
		const char *text = json_to_text(json_item(list, i));
		struct str name, value = str(text ? text : "");

		size += value.n + 1;
		if (size > IMAGE_ENV_MAX)
			return fail(STATUS_REFUSED, "its ENV is over %d bytes", IMAGE_ENV_MAX);
		if (str_cut(&value, '=', &name) && name.n)
			json_set_text(env, arena_str(env->arena, name), value.p);
	}
	return true;
}

static bool
apply(struct tree *t, int layout, const struct image *image, const struct layer *layer)
{
	AUTO_CLOSE int fd = layout_open(layout, layer->path);

	return fd >= 0 &&
	    (layer_unpack(t, fd, layer->digest, image->digests_of_plain) ||
	        fail_wrap(error_status(), "%.200s", layer->path));
}

bool
image_unpack(struct tree *t, int layout, const char *tag, struct json *result)
{
	struct image image;

	if (!layout_read(result->arena, layout, tag, &image) ||
	    !read_env(json_at(image.config, "config.Env"), json_get(result, "env")))
		return false;
	for (size_t i = 0; i < image.layer_count; i++)
		if (!apply(t, layout, &image, &image.layers[i]))
			return false;
	json_set_text(result, "format", image.format);
	json_set_digest(result, "sha256", image.digest);
	return true;
}
