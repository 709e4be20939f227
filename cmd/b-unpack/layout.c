/* Finding an image's configuration and layers. Each document is checked against its digest. */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <unistd.h>

#include "cmd/b-unpack/unpack.h"

/* The host, as images name it, and the variant that every such machine can run. */
#if defined(__x86_64__)
static const char architecture[] = "amd64", baseline[] = "v1";
#elif defined(__aarch64__)
static const char architecture[] = "arm64", baseline[] = "v8";
#elif defined(__riscv)
static const char architecture[] = "riscv64", baseline[] = "rva20u64";
#elif defined(__powerpc64__)
static const char architecture[] = "ppc64le", baseline[] = "power8";
#elif defined(__s390x__)
static const char architecture[] = "s390x", baseline[] = "";
#else
#error "add the name that images use for this architecture"
#endif

enum {
	DOCUMENT_MAX = 4 * MiB,
	INDEXES_MAX = 8,
	IMAGE_LAYERS_MAX = 1024,
};

/* `docker save` writes a layer that comes twice as a link to the first. */
int
layout_open(int dir, const char *path)
{
	AUTO_CLOSE int fd =
	    open_resolved(dir, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0, RESOLVE_BENEATH);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		error_set(STATUS_REFUSED, "%.200s: %s", path,
		    errno == EXDEV ? "it leads out of the image" : strerror(errno));
	else if (!S_ISREG(st.st_mode))
		error_set(STATUS_REFUSED, "%.200s: it is not a file", path);
	else
		return take_fd(&fd);
	return -1;
}

static struct json *
read_document(struct arena *arena, int dir, const char *path, struct digest *digest)
{
	AUTO_CLOSE int fd = layout_open(dir, path);
	AUTO_BUF struct buf text = { 0 };
	struct json *json = NULL;

	if (fd < 0)
		return NULL;
	if (!read_rest(fd, DOCUMENT_MAX, &text))
		error_set(STATUS_REFUSED, "%.200s: %s", path, strerror(errno));
	else if (!(json = json_parse(arena, buf_str(&text))))
		error_wrap(STATUS_REFUSED, "%.200s", path);
	*digest = digest_of(buf_str(&text));
	return json;
}

static bool
read_digest(const struct json *value, struct digest *digest)
{
	const char *text = json_to_text(value);
	struct str hex = str(text ? text : "");

	return (str_skip(&hex, "sha256:") && digest_parse(hex.p, digest)) ||
	    fail(STATUS_REFUSED, "\"%.200s\" is not a SHA-256 digest", text ? text : "");
}

static const char *
blob_path(struct arena *arena, struct digest digest)
{
	return arena_printf(arena, "blobs/sha256/%s", digest_hex(digest).s);
}

static struct json *
read_blob(struct arena *arena, int dir, const struct json *descriptor, struct digest *wanted)
{
	struct digest found;

	if (!read_digest(json_get(descriptor, "digest"), wanted))
		return NULL;

	const char *path = blob_path(arena, *wanted);
	struct json *json = read_document(arena, dir, path, &found);
	if (!json || digest_eq(found, *wanted))
		return json;
	error_set(STATUS_REFUSED, "%s: it does not match its digest", path);
	return NULL;
}

/* What is not said is taken to fit. */
static bool
fits(const struct json *platform, const char *key, const char *ours)
{
	const char *theirs = json_text_at(platform, key);

	return !theirs || !*theirs || streq(theirs, ours);
}

static bool
runs_here(const struct json *platform)
{
	return fits(platform, "os", "linux") && fits(platform, "architecture", architecture);
}

static bool
none_fits(const char *tag)
{
	return tag
	    ? fail(STATUS_REFUSED, "it has no image tagged %.200s for linux/%s", tag, architecture)
	    : fail(STATUS_REFUSED, "it has no image for linux/%s", architecture);
}

static bool
ambiguous(const char *one, const char *other)
{
	return fail(STATUS_REFUSED,
	    "it has several images, such as %.200s and %.200s; add :TAG to its path",
	    one ? one : "one with no tag", other ? other : "one with no tag");
}

static const char *
tag_of(const struct json *descriptor)
{
	return json_to_text(
	    json_get(json_get(descriptor, "annotations"), "org.opencontainers.image.ref.name"));
}

/* The first that fits, as the specification says; but never a guess between two tags. */
static const struct json *
choose_descriptor(const struct json *list, const char *tag)
{
	const struct json *chosen = NULL;

	for (size_t i = 0; i < json_count(list); i++) {
		const struct json *d = json_item(list, i), *platform = json_get(d, "platform");

		if (!runs_here(platform) || !fits(platform, "variant", baseline) ||
		    json_get(d, "artifactType") || (tag && !streq(tag, tag_of(d))))
			continue;
		if (!chosen)
			chosen = d;
		if (tag_of(d) && !streq(tag_of(d), tag_of(chosen)) &&
		    !streq(json_text_at(d, "digest"), json_text_at(chosen, "digest")) &&
		    !ambiguous(tag_of(chosen), tag_of(d)))
			return NULL;
	}
	if (!chosen)
		none_fits(tag);
	return chosen;
}

static bool
make_room(struct arena *arena, const struct json *layers, struct image *image)
{
	if (!json_is(layers, JSON_ARRAY))
		return fail(STATUS_REFUSED, "its manifest has no list of layers");
	if (layers->n > IMAGE_LAYERS_MAX)
		return fail(STATUS_REFUSED, "it has more than %d layers", IMAGE_LAYERS_MAX);
	image->layer_count = layers->n;
	image->layers = arena_alloc(arena, layers->n + 1, sizeof(*image->layers));
	return true;
}

static bool
read_oci(struct arena *arena, int dir, const char *tag, struct image *image)
{
	const struct json *json = read_document(arena, dir, "index.json", &image->digest);
	struct digest config;

	for (int depth = 0; json && (depth == 0 || json_get(json, "manifests")); depth++) {
		if (depth == INDEXES_MAX)
			return fail(STATUS_REFUSED, "its indexes are over %d deep", INDEXES_MAX);
		json = choose_descriptor(json_get(json, "manifests"), depth ? NULL : tag);
		json = json ? read_blob(arena, dir, json, &image->digest) : NULL;
	}

	const struct json *layers = json_get(json, "layers");
	if (!json || !make_room(arena, layers, image))
		return false;
	image->config = read_blob(arena, dir, json_get(json, "config"), &config);
	if (!image->config)
		return false;
	for (size_t i = 0; i < image->layer_count; i++) {
		if (!read_digest(
		        json_get(json_item(layers, i), "digest"), &image->layers[i].digest))
			return false;
		image->layers[i].path = blob_path(arena, image->layers[i].digest);
	}
	image->format = "oci";
	return true;
}

static const struct json *
choose_saved(const struct json *list, const char *tag)
{
	if (!tag && list->n > 1) {
		ambiguous(json_to_text(json_item(json_get(json_item(list, 0), "RepoTags"), 0)),
		    json_to_text(json_item(json_get(json_item(list, 1), "RepoTags"), 0)));
		return NULL;
	}
	for (size_t i = 0; i < list->n; i++)
		if (!tag || json_has_text(json_get(json_item(list, i), "RepoTags"), tag))
			return json_item(list, i);
	none_fits(tag);
	return NULL;
}

/* The configuration's file is named for its digest, and lists those of the plain layers. */
static bool
read_saved(struct arena *arena, int dir, const struct json *saved, struct image *image)
{
	const char *config = json_text_at(saved, "Config");
	const struct json *layers = json_get(saved, "Layers");

	if (!config)
		return fail(STATUS_REFUSED, "its manifest names no configuration");
	if (!make_room(arena, layers, image))
		return false;
	image->config = read_document(arena, dir, config, &image->digest);
	if (!image->config)
		return false;
	if (!strstr(config, digest_hex(image->digest).s))
		return fail(STATUS_REFUSED, "%.200s: it does not match its digest", config);

	const struct json *digests = json_at(image->config, "rootfs.diff_ids");
	for (size_t i = 0; i < layers->n || i < json_count(digests); i++) {
		const char *path = json_to_text(json_item(layers, i));

		if (!path || !json_item(digests, i))
			return fail(STATUS_REFUSED,
			    "its manifest and its configuration list different layers");
		image->layers[i].path = path;
		if (!read_digest(json_item(digests, i), &image->layers[i].digest))
			return false;
	}
	image->format = "docker";
	image->digests_of_plain = true;
	return true;
}

/* A root file system may have a /manifest.json that means something else. */
static const struct json *
saved_images(struct arena *arena, int dir)
{
	struct digest unused;
	const struct json *list = read_document(arena, dir, "manifest.json", &unused);

	return json_is(list, JSON_ARRAY) && json_text_at(json_item(list, 0), "Config") ? list
	                                                                               : NULL;
}

bool
is_layout(int dir)
{
	AUTO_ARENA struct arena arena = { 0 };

	return faccessat(dir, "oci-layout", F_OK, AT_SYMLINK_NOFOLLOW) == 0 ||
	    saved_images(&arena, dir);
}

/* Since Docker 25 a saved image is both. Its configuration's digest is its ID in either form. */
bool
layout_read(struct arena *arena, int dir, const char *tag, struct image *image)
{
	const struct json *list = saved_images(arena, dir);
	const struct json *saved = list ? choose_saved(list, tag) : NULL;

	*image = (struct image){ 0 };
	if (list ? !saved || !read_saved(arena, dir, saved, image)
	         : !read_oci(arena, dir, tag, image))
		return false;
	return runs_here(image->config) || none_fits(tag);
}
