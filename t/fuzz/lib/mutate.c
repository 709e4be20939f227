/* Most changes to the bytes of JSON only break its syntax. This changes its values instead. */
#include <stdlib.h>

#include "common/base/codec.h"
#include "t/fuzz/lib/fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *, size_t size, size_t most, unsigned seed);

static unsigned state;

static size_t
draw(size_t bound)
{
	return (size_t)rand_r(&state) % bound;
}

static void
list_members(const struct json *value, struct buf *all)
{
	for (size_t i = 0; i < value->n; i++) {
		struct json_member *m = &value->members[i];

		buf_put(all, bytes(&m, sizeof(struct json_member *)));
		list_members(m->value, all);
	}
}

static struct str
changed_text(struct arena *arena, struct str text)
{
	size_t most = text.n + 64;
	char *copy = arena_alloc(arena, most, 1);

	memcpy(copy, text.p, text.n);
	return bytes(copy, LLVMFuzzerMutate((uint8_t *)copy, text.n ? text.n : 1, most));
}

static bool change(struct arena *, struct str text, struct buf *out);

static struct json *
changed_string(struct arena *arena, const struct json_member *m)
{
	AUTO_BUF struct buf inner = { 0 }, changed = { 0 }, encoded = { 0 };

	if (!base64_decode(&inner, m->value->string) || !change(arena, buf_str(&inner), &changed))
		return json_bytes(arena, changed_text(arena, m->value->string));
	base64_encode(&encoded, buf_str(&changed));
	return json_string(arena, buf_str(&encoded));
}

static struct json *
copy_of(struct arena *arena, const struct json *value)
{
	AUTO_BUF struct buf text = { 0 };

	json_write(&text, value);
	return json_parse_any(arena, buf_str(&text));
}

static bool
change(struct arena *arena, struct str text, struct buf *out)
{
	static const char *const odd[] = { "null", "true", "false", "0", "-1", "1", "256",
		"2147483648", "9007199254740991", "-9007199254740991", "\"\"", "\"\\u0000\"",
		"\"\\u001b[2J\\u009b<&\"", "[]", "{}", "[null]", "[[]]", "[{}]", "[\"\"]",
		"{\"\":0}", "{\"base64\":\"/wA=\"}", "{\"base64\":\"/xs=\"}" };
	struct json *top = json_parse_any(arena, text);
	AUTO_BUF struct buf list = { 0 };

	if (!json_count(top))
		return false;
	list_members(top, &list);

	struct json_member **all = (void *)buf_cstr(&list);
	size_t count = list.n / sizeof(struct json_member *), how = draw(6);
	struct json_member *m = all[draw(count)], *other = all[draw(count)];

	if (how == 0 && m->value->n) {
		struct json *from = m->value;
		size_t i = draw(from->n--);

		memmove(from->members + i, from->members + i + 1, (from->n - i) * sizeof(*m));
	} else if (how == 1 && json_is(m->value, JSON_ARRAY)) {
		json_push(
		    m->value, copy_of(arena, m->value->n ? json_item(m->value, 0) : other->value));
	} else if (how <= 3 && json_is(m->value, JSON_STRING)) {
		m->value = changed_string(arena, m);
	} else if (how == 4) {
		m->value = copy_of(arena, other->value);
	} else {
		m->value = json_parse(arena, str(odd[draw(LEN(odd))]));
	}
	json_write(out, top);
	return true;
}

/* Of several lines or fields, one is changed. */
size_t
LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUF struct buf out = { 0 };

	state = seed;
	if (!size || draw(3) == 0)
		return LLVMFuzzerMutate(data, size, most);

	size_t start = draw(size), end = start;
	while (start > 0 && data[start - 1] != '\n' && data[start - 1] != '\f')
		start--;
	while (end < size && data[end] != '\n' && data[end] != '\f')
		end++;
	if (start == end || data[start] != '{' ||
	    !change(&arena, bytes(data + start, end - start), &out) ||
	    size - (end - start) + out.n > most)
		return LLVMFuzzerMutate(data, size, most);
	memmove(data + start + out.n, data + end, size - end);
	memcpy(data + start, buf_cstr(&out), out.n);
	return size - (end - start) + out.n;
}
