/* A manifest's group `vm`: {DIGEST OF A DEPLOYMENT FILE: {path, kernel, modules, root, firmware}}.
 */
#include <errno.h>
#include <fcntl.h>

#include "cmd/b-policy/signed.h"
#include "common/base/error.h"
#include "common/deployment/deployment.h"

static bool
image_matches(const struct deployment *d, enum vm_image i)
{
	const char *path = d->images[i].path;
	AUTO_CLOSE int fd = deployment_open(path);
	struct digest sha256;

	if (fd < 0)
		return false;
	if (!digest_copy(fd, -1, &(int64_t){ INT64_MAX }, &sha256))
		return fail(STATUS_INVALID, "%s: %s", path, strerror(errno));
	return digest_eq(sha256, d->images[i].sha256) ||
	    fail(STATUS_INVALID,
	        "%s is not the file that %s_sha256 names; restore it, or run \"b-vm build\" again",
	        path, vm_image_names[i]);
}

static bool
pin_guest(struct json *group, const char *file)
{
	struct deployment d;

	if (!deployment_read(group->arena, file, &d))
		return false;

	struct json *guest =
	    json_set_new(group, arena_str(group->arena, str(digest_hex(d.sha256).s)), JSON_OBJECT);
	json_set_text(guest, "path", d.path);
	for (enum vm_image i = 0; i < VM_IMAGES; i++) {
		if (!image_matches(&d, i))
			return fail_wrap(STATUS_INVALID, "can't pin %s", file);
		json_set_digest(guest, vm_image_names[i], d.images[i].sha256);
	}
	return true;
}

bool
guests_pin(struct json *files, const struct json *paths)
{
	struct json *group = paths->n ? json_set_new(files, "vm", JSON_OBJECT) : NULL;

	for (size_t i = 0; i < paths->n; i++)
		if (!pin_guest(group, json_to_name(files->arena, json_item(paths, i))))
			return false;
	return true;
}

static bool
is_readable(const struct json *group)
{
	struct digest d;

	for (size_t i = 0; json_is(group, JSON_OBJECT) && i < group->n; i++)
		if (!digest_parse(group->members[i].key.p, &d))
			return false;
	return json_is(group, JSON_OBJECT);
}

bool
guests_give_to_grants(struct policy *p, const struct statement *s)
{
	const struct json *group = json_get(s->files, "vm");

	if (!group)
		return true;
	if (!is_readable(group))
		return fail(STATUS_UNSEALED,
		    "%s: this version can't check its \"vm\"; make it again with \"b-policy "
		    "manifest\"",
		    s->path);

	struct json *vm = json_new(p->arena, JSON_OBJECT),
	            *deployments = json_set_new(vm, "deployments", JSON_ARRAY);
	for (size_t i = 0; i < group->n; i++)
		json_push_text(deployments, group->members[i].key.p);
	for (const struct rule *rule = p->rules; rule <= p->rules + p->count; rule++) {
		if (rule->grant)
			json_set(rule->grant, "vm", vm);
		if (rule->sandbox_grant)
			json_set(rule->sandbox_grant, "vm", vm);
	}
	return true;
}
