/* Manifests as text: writing it, and keeping it in the store. */

#include "common/store/manifest.h"

#define NO_CONTENT "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

enum {
	NANOSECONDS = 1000000000
};

static void
write_path(struct buf *out, const char *path)
{
	for (size_t n; path[n = strcspn(path, "\\\n")]; path += n + 1) {
		buf_put(out, bytes(path, n));
		buf_puts(out, path[n] == '\n' ? "\\n" : "\\\\");
	}
	buf_puts(out, path);
	buf_putc(out, '\n');
}

static void
write_entry(struct buf *out, const struct entry *e)
{
	buf_putc(out, e->type);
	buf_putc(out, ' ');
	buf_puts(out, entry_has_content(e) ? digest_hex(e->sha256).s : NO_CONTENT);
	buf_putc(out, ' ');
	buf_int(out, entry_has_content(e) ? e->size : 0);
	buf_putc(out, ' ');
	write_path(out, e->path);
}

static void
write_time(struct buf *out, struct timespec t, const char *path)
{
	buf_int(out, t.tv_sec);
	size_t point = out->n;
	buf_int(out, NANOSECONDS + t.tv_nsec); /* nine digits, after a 1 that makes way */
	out->p[point] = '.';
	buf_putc(out, ' ');
	write_path(out, path);
}

struct digest
manifest_digest(const struct manifest *m, bool (*keep)(const struct entry *))
{
	AUTO_BUF struct buf line = { 0 };
	struct hasher h;

	hash_start(&h);
	for (size_t i = 0; i < m->n; i++) {
		if (keep && !keep(&m->entries[i]))
			continue;
		line.n = 0;
		write_entry(&line, &m->entries[i]);
		hash_add(&h, buf_str(&line));
	}
	return hash_end(&h);
}

bool
manifest_store(const struct store *store, const struct manifest *m, struct summary *sum)
{
	AUTO_BUF struct buf text = { 0 };

	*sum = (struct summary){ 0 };
	for (size_t i = 0; i < m->n; i++) {
		const struct entry *e = &m->entries[i];

		write_entry(&text, e);
		sum->files += e->type != ENTRY_DIRECTORY;
		sum->bytes += entry_has_content(e) ? e->size : 0;
	}
	if (!blob_put(store, buf_str(&text), &sum->root))
		return false;
	text.n = 0;
	write_time(&text, m->mtime, ".");
	for (size_t i = 0; i < m->n; i++)
		write_time(&text, m->entries[i].mtime, m->entries[i].path);
	return blob_put(store, buf_str(&text), &sum->times);
}

bool
manifest_load(const struct store *store, const struct summary *sum, struct manifest *m)
{
	AUTO_BUF struct buf text = { 0 };

	return blob_read(store, sum->root, &text) && manifest_parse(buf_str(&text), m) &&
	    blob_read(store, sum->times, &text) && manifest_parse_times(buf_str(&text), m);
}
