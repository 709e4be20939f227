/* Building values and looking into them. */
#include "common/base/codec.h"
#include "common/base/text.h"
#include "common/json/json.h"

/*
 * RFC 8785 sorts keys as UTF-16, which differs from UTF-8's order in one way: U+E000 to U+FFFF
 * (first bytes 0xee and 0xef) come after the characters that need a surrogate pair.
 */
int
json_key_order(struct str a, struct str b)
{
	for (size_t i = 0; i < a.n && i < b.n; i++) {
		int x = (unsigned char)a.p[i], y = (unsigned char)b.p[i];

		if (x != y)
			return (x | 1) == 0xef && y >= 0xf0 ? 1
			    : (y | 1) == 0xef && x >= 0xf0  ? -1
			                                    : x - y;
	}
	return (a.n > b.n) - (a.n < b.n);
}

struct json *
json_new(struct arena *arena, enum json_type type)
{
	struct json *v = arena_alloc(arena, 1, sizeof(*v));

	v->type = type;
	if (type == JSON_ARRAY || type == JSON_OBJECT)
		v->arena = arena;
	return v;
}

struct json *
json_int(struct arena *arena, int64_t integer)
{
	struct json *v = json_new(arena, JSON_INT);

	v->integer = integer;
	return v;
}

struct json *
json_bool(struct arena *arena, bool truth)
{
	struct json *v = json_new(arena, JSON_BOOL);

	v->integer = truth;
	return v;
}

struct json *
json_string(struct arena *arena, struct str s)
{
	struct json *v = json_new(arena, JSON_STRING);

	v->string = bytes(arena_str(arena, s), s.n);
	return v;
}

struct json *
json_bytes(struct arena *arena, struct str s)
{
	if (utf8_valid(s))
		return json_string(arena, s);

	AUTO_BUF struct buf text = { 0 };
	struct json *v = json_new(arena, JSON_OBJECT);

	base64_encode(&text, s);
	json_set(v, "base64", json_string(arena, buf_str(&text)));
	return v;
}

static void
reserve(struct json *container, const struct json *from, size_t cap)
{
	struct json_member *members = arena_alloc(container->arena, cap, sizeof(*members));

	if (from->n)
		memcpy(members, from->members, from->n * sizeof(*members));
	container->members = members;
	container->n = from->n;
	container->cap = (uint32_t)cap;
}

struct json *
json_copy(struct arena *arena, const struct json *container)
{
	struct json *copy = json_new(arena, container->type);

	reserve(copy, container, container->n + 1);
	return copy;
}

static struct json *
insert(struct json *container, size_t at, struct str key, struct json *value)
{
	if (container->n == container->cap)
		reserve(container, container, container->n ? 2 * container->n : 4);

	struct json_member *m = container->members + at;
	if (at < container->n)
		memmove(m + 1, m, (container->n - at) * sizeof(*m));
	container->n++;
	*m = (struct json_member){ key, value };
	return value;
}

/* Is the key there? Either way, *at is its place. */
static bool
find(const struct json *object, struct str key, size_t *at)
{
	size_t low = 0, high = json_is(object, JSON_OBJECT) ? object->n : 0;

	while (low < high) {
		*at = low + (high - low) / 2;
		int order = json_key_order(key, object->members[*at].key);

		if (order == 0)
			return true;
		if (order < 0)
			high = *at;
		else
			low = *at + 1;
	}
	*at = low;
	return false;
}

struct json *
json_push(struct json *array, struct json *value)
{
	return insert(array, array->n, bytes(NULL, 0), value);
}

struct json *
json_set(struct json *object, const char *key, struct json *value)
{
	size_t at;

	if (find(object, str(key), &at))
		return object->members[at].value = value;
	return insert(object, at, str(key), value);
}

struct json *
json_set_new(struct json *object, const char *key, enum json_type type)
{
	return json_set(object, key, json_new(object->arena, type));
}

void
json_set_int(struct json *object, const char *key, int64_t integer)
{
	json_set(object, key, json_int(object->arena, integer));
}

void
json_set_bool(struct json *object, const char *key, bool truth)
{
	json_set(object, key, json_bool(object->arena, truth));
}

void
json_set_text(struct json *object, const char *key, const char *text)
{
	if (text)
		json_set(object, key, json_bytes(object->arena, str(text)));
	else
		json_set_new(object, key, JSON_NULL);
}

void
json_push_text(struct json *array, const char *text)
{
	json_push(array, json_bytes(array->arena, str(text)));
}

struct json *
json_remove(struct json *object, const char *key)
{
	size_t at;

	if (!find(object, str(key), &at))
		return NULL;

	struct json_member *m = object->members + at;
	struct json *value = m->value;
	memmove(m, m + 1, (--object->n - at) * sizeof(*m));
	return value;
}

static struct json *
lookup(const struct json *object, struct str key)
{
	size_t at;

	return find(object, key, &at) ? object->members[at].value : NULL;
}

struct json *
json_get(const struct json *object, const char *key)
{
	return lookup(object, str(key));
}

struct json *
json_at(const struct json *object, const char *path)
{
	struct str rest = str(path), key;

	while (str_cut(&rest, '.', &key))
		object = lookup(object, key);
	return lookup(object, rest);
}

size_t
json_count(const struct json *container)
{
	return container ? container->n : 0;
}

struct json *
json_item(const struct json *container, size_t index)
{
	return index < json_count(container) ? container->members[index].value : NULL;
}

bool
json_is(const struct json *v, enum json_type type)
{
	return v && v->type == type;
}

bool
json_is_true(const struct json *v)
{
	return json_is(v, JSON_BOOL) && v->integer;
}

int64_t
json_to_int(const struct json *v, int64_t otherwise)
{
	return json_is(v, JSON_INT) ? v->integer : otherwise;
}

static const char *
without_nul(struct str s)
{
	return s.p && strlen(s.p) == s.n ? s.p : NULL;
}

const char *
json_to_text(const struct json *v)
{
	return json_is(v, JSON_STRING) ? without_nul(v->string) : NULL;
}

struct str
json_to_bytes(struct arena *arena, const struct json *v)
{
	if (json_is(v, JSON_STRING))
		return v->string;

	AUTO_BUF struct buf data = { 0 };
	const char *text = json_to_text(json_get(v, "base64"));

	if (!text || json_count(v) != 1 || !base64_decode(&data, str(text)))
		return bytes(NULL, 0);
	return bytes(arena_str(arena, buf_str(&data)), data.n);
}

const char *
json_to_name(struct arena *arena, const struct json *v)
{
	return without_nul(json_to_bytes(arena, v));
}

bool
json_has_text(const struct json *array, const char *text)
{
	for (size_t i = 0; i < json_count(array); i++)
		if (streq(json_to_text(json_item(array, i)), text))
			return true;
	return false;
}

const char *
json_unknown_key(const struct json *object, const char *const *known)
{
	for (size_t i = 0; json_is(object, JSON_OBJECT) && i < object->n; i++) {
		const char *const *k = known;

		while (*k && !str_eq(object->members[i].key, str(*k)))
			k++;
		if (!*k)
			return object->members[i].key.p;
	}
	return NULL;
}
