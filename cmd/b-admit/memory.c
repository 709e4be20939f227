#include "cmd/b-admit/memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
	NOTE_MAX = 256 * KiB
};

struct digest
fingerprint_of(const struct manifest *m)
{
	struct hasher h;

	hash_start(&h);
	hash_add(&h, bytes(&m->mtime, sizeof(m->mtime)));
	for (const struct entry *e = m->entries; e != m->entries + m->n; e++) {
		int64_t facts[] = { e->type, e->size, e->mtime.tv_sec, e->mtime.tv_nsec,
			(int64_t)e->seen.dev, (int64_t)e->seen.ino, e->seen.ctime.tv_sec,
			e->seen.ctime.tv_nsec };

		hash_add(&h, bytes(facts, sizeof(facts)));
		hash_add(&h, bytes(e->path, strlen(e->path) + 1));
	}
	return hash_end(&h);
}

void
memory_load(const struct admit *a, struct arena *arena, const char *workspace, struct memory *m)
{
	AUTO_BUF struct buf text = { 0 };

	*m = (struct memory){ .name = digest_hex(digest_of(str(workspace))) };
	if (!file_read(a->seen, m->name.s, NOTE_MAX, &text))
		return;

	const struct json *note = json_parse(arena, buf_str(&text));
	const char *layer = json_text_at(note, "base.layer");

	if (!streq(json_text_at(note, "boot"), a->snapshots.boot) ||
	    !streq(json_text_at(note, "version"), BULKHEAD_VERSION))
		return;
	if (digest_parse(json_text_at(note, "fingerprint"), &m->fingerprint))
		m->inputs = json_get(note, "inputs");
	m->has_base = layer && summary_read(json_get(note, "base"), &m->base);
	snprintf(m->base_layer.s, sizeof(m->base_layer.s), "%s", layer ? layer : "");
	m->spent = json_to_int(json_get(note, "spent"), 0);
}

void
memory_save(const struct admit *a, struct arena *arena, const struct memory *m)
{
	struct json *note = json_new(arena, JSON_OBJECT),
	            *base = json_set_new(note, "base", JSON_OBJECT);
	AUTO_BUF struct buf text = { 0 };

	json_set_text(note, "boot", a->snapshots.boot);
	json_set_text(note, "version", BULKHEAD_VERSION);
	json_set_digest(note, "fingerprint", m->fingerprint);
	json_set(note, "inputs", m->inputs);
	json_set_int(note, "spent", m->spent);
	summary_write(base, &m->base);
	json_set_text(base, "layer", m->base_layer.s);
	json_write(&text, note);
	file_put(a->seen, m->name.s, buf_str(&text), 0600, 0);
}

/* The identities lie beside the layer that they describe, in the manifest's order. */
struct identities_name {
	char s[sizeof(struct token) + sizeof(".seen")];
};

static struct identities_name
identities_name(const struct memory *m)
{
	struct identities_name name;

	snprintf(name.s, sizeof(name.s), "%s.seen", m->base_layer.s);
	return name;
}

bool
base_load(const struct admit *a, const struct memory *m, struct manifest *base)
{
	AUTO_BUF struct buf seen = { 0 };
	int layers = a->snapshots.layers;

	if (!m->has_base || faccessat(layers, m->base_layer.s, F_OK, 0) < 0 ||
	    !manifest_load(&a->store, &m->base, base) ||
	    !file_read(layers, identities_name(m).s, base->n * sizeof(struct identity), &seen) ||
	    seen.n != base->n * sizeof(struct identity))
		return false;
	for (size_t i = 0; i < base->n; i++)
		memcpy(&base->entries[i].seen, seen.p + i * sizeof(struct identity),
		    sizeof(struct identity));
	return true;
}

void
base_save(const struct admit *a, const struct memory *m, const struct manifest *base)
{
	AUTO_BUF struct buf seen = { 0 };

	for (size_t i = 0; i < base->n; i++)
		buf_put(&seen, bytes(&base->entries[i].seen, sizeof(struct identity)));
	file_put(a->snapshots.layers, identities_name(m).s, buf_str(&seen), 0600, 0);
}
