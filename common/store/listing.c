/* Manifests as text: reading it, which takes no store. */

#include "common/base/codec.h"
#include "common/base/error.h"
#include "common/base/path.h"
#include "common/base/text.h"
#include "common/store/manifest.h"

static bool
read_path(struct str text, struct buf *path)
{
	path->n = 0;
	for (struct str plain; str_cut(&text, '\\', &plain); text = str_from(text, 1)) {
		if (text.n == 0 || (*text.p != 'n' && *text.p != '\\'))
			return false;
		buf_put(path, plain);
		buf_putc(path, *text.p == 'n' ? '\n' : '\\');
	}
	buf_put(path, text);

	const char *p = buf_cstr(path);
	return path->n && strlen(p) == path->n && *p != '/' && !path_has_part(p, "..");
}

static bool
read_entries(struct str text, struct manifest *m)
{
	AUTO_BUF struct buf path = { 0 };

	for (struct str line, type, hex, size; text.n;) {
		struct entry e = { 0 };

		if (!str_cut(&text, '\n', &line) || !str_cut(&line, ' ', &type) || type.n != 1 ||
		    !*type.p || !strchr("fxld-", *type.p) || !str_cut(&line, ' ', &hex) ||
		    !hex_decode(hex, e.sha256.b, sizeof(e.sha256.b)) ||
		    !str_cut(&line, ' ', &size) || !text_to_int(size, &e.size) ||
		    !read_path(line, &path) ||
		    (m->n && strcmp(m->entries[m->n - 1].path, path.p) >= 0))
			return false;
		e.type = *type.p;
		e.path = path.p;
		manifest_add(m, &e);
	}
	return true;
}

static bool
read_time(struct str *text, struct timespec *t)
{
	struct str line, seconds, fraction;
	bool negative = str_skip(text, "-");
	int64_t whole, part;

	if (!str_cut(text, '\n', &line) || !str_cut(&line, '.', &seconds) ||
	    !str_cut(&line, ' ', &fraction) || fraction.n != 9)
		return false;
	while (fraction.n > 1 && str_skip(&fraction, "0"))
		continue;
	if (!text_to_int(seconds, &whole) || !text_to_int(fraction, &part))
		return false;
	*t = (struct timespec){ negative ? -whole : whole, part };
	return true;
}

static bool
read_times(struct str text, struct manifest *m)
{
	bool ok = read_time(&text, &m->mtime);

	for (size_t i = 0; ok && i < m->n; i++)
		ok = read_time(&text, &m->entries[i].mtime);
	return ok && text.n == 0;
}

static bool
malformed(struct digest d)
{
	return fail(STATUS_INVALID, "%s is not a manifest", digest_hex(d).s);
}

bool
manifest_parse(struct str listing, struct manifest *m)
{
	return read_entries(listing, m) || malformed(digest_of(listing));
}

bool
manifest_parse_times(struct str times, struct manifest *m)
{
	return read_times(times, m) || malformed(digest_of(times));
}

void
summary_write(struct json *section, const struct summary *sum)
{
	json_set_digest(section, "root", sum->root);
	json_set_digest(section, "times", sum->times);
	json_set_int(section, "files", sum->files);
	json_set_int(section, "bytes", sum->bytes);
}

bool
summary_read(const struct json *section, struct summary *sum)
{
	sum->files = json_to_int(json_get(section, "files"), 0);
	sum->bytes = json_to_int(json_get(section, "bytes"), 0);
	return (digest_parse(json_text_at(section, "root"), &sum->root) &&
	           digest_parse(json_text_at(section, "times"), &sum->times)) ||
	    fail(STATUS_INVALID, "the record names no manifest");
}
