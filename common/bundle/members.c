#include "common/bundle/members.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/system.h"
#include "common/base/text.h"
#include "common/bundle/tar.h"

static const char *
unpacker(struct str head)
{
	static const struct {
		const char *magic, *program;
	} kinds[] = {
		{ "\x1f\x8b", "zcat" },
		{ "BZh", "bzcat" },
		{ "\3757zXZ", "xzcat" },
		{ "\x28\xb5\x2f\xfd", "zstdcat" },
		{ "PK\3\4", "funzip" },
	};

	for (size_t i = 0; i < LEN(kinds); i++)
		if (str_skip(&head, kinds[i].magic))
			return kinds[i].program;
	return NULL;
}

bool
bundle_ahead(struct lines *in)
{
	while (
	    !in->ended && in->data.n < TAR_BLOCK && !memchr(buf_str(&in->data).p, '\n', in->data.n))
		if (!lines_fill(in))
			return in->ended =
			           false; /* whoever reads next meets the error, and reports it */

	struct str head = buf_str(&in->data), name;
	return unpacker(head) || tar_begins(head) ||
	    (str_cut(&head, '\0', &name) && str_eq(name, str(BUNDLE_CHECKPOINT)));
}

static bool
hold_in_memory(struct lines *in, struct tar_reader *tar)
{
	if ((tar->fd = anonymous_file("bundle")) < 0)
		return fail_errno("can't hold the bundle in memory");
	for (;;) {
		if ((tar->end += (int64_t)in->data.n) > BUNDLE_PIPE_MAX)
			return fail(STATUS_INVALID,
			    "a bundle of more than %d GiB must be a file, not a pipe",
			    (int)(BUNDLE_PIPE_MAX / GiB));
		if (!write_all(tar->fd, buf_str(&in->data)))
			return fail_errno("can't hold the bundle in memory");
		in->data.n = 0;
		if (in->ended)
			return true;
		if (!lines_fill(in))
			return fail_errno("can't read it");
	}
}

bool
bundle_take_input(struct lines *in, struct tar_reader *tar)
{
	const char *program = unpacker(buf_str(&in->data));
	struct stat st;

	*tar = (struct tar_reader){ .fd = -1 };
	if (program)
		return fail(STATUS_INVALID, "it is compressed; pipe it through %s", program);
	if (fstat(in->fd, &st) < 0 || !S_ISREG(st.st_mode))
		return hold_in_memory(in, tar);
	tar->at = in->end ? in->at : lseek(in->fd, 0, SEEK_CUR) - (int64_t)in->data.n;
	tar->end = in->end ? in->end : st.st_size;
	return (tar->fd = fcntl(in->fd, F_DUPFD_CLOEXEC, 3)) >= 0 || fail_errno("can't read it");
}

struct part *
part_find(struct bundle *b, const char *name)
{
	for (size_t i = 0; i < b->part_count; i++)
		if (streq(b->parts[i].name, name))
			return &b->parts[i];
	return NULL;
}

static bool
names_a_part(const char *name)
{
	struct str rest = str(name);
	int64_t n;

	return streq(name, BUNDLE_INDEX) || streq(name, BUNDLE_RECEIPTS) ||
	    streq(name, BUNDLE_LEAVES) || streq(name, BUNDLE_CHECKPOINT) ||
	    (str_skip(&rest, BUNDLE_WITNESSED) && text_to_int(rest, &n) && n < WITNESSES_MAX);
}

static bool
names_a_folder(const char *name)
{
	static const char *const names[] = { "", ".", "blobs", BUNDLE_BLOBS, "witnessed",
		BUNDLE_WITNESSED };

	for (size_t i = 0; i < LEN(names); i++)
		if (streq(name, names[i]))
			return true;
	return false;
}

/* What no bundle can hold is left in *stranger, since the archive may turn out to be none. */
static bool
add_member(struct bundle *b, const struct tar_member *m, const char **stranger)
{
	struct extent at = { .offset = m->offset, .size = m->size };
	struct str rest = str(m->name);
	bool blob = str_skip(&rest, BUNDLE_BLOBS) && digest_parse(rest.p, &at.sha256);

	if (!blob && !names_a_part(m->name)) {
		if (!*stranger && !(m->type == TAR_DIRECTORY && names_a_folder(m->name)))
			*stranger = arena_printf(&b->arena, "%.200s", m->name);
		return true;
	}
	if (m->type != TAR_FILE)
		return fail(STATUS_FORGED, "%s is a link, or otherwise not a plain file", m->name);
	if (part_find(b, m->name))
		return fail(STATUS_FORGED, "%s is in the bundle twice", m->name);
	if (blob)
		buf_put(&b->blobs, bytes(&at, sizeof(at)));
	else
		b->parts[b->part_count++] = (struct part){ arena_str(&b->arena, str(m->name)), at };
	return b->blobs.n / sizeof(at) <= BUNDLE_BLOBS_MAX ||
	    fail(STATUS_FORGED, "it has more than %d blobs", BUNDLE_BLOBS_MAX);
}

int
digest_order(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct digest));
}

static bool
sort_blobs(struct bundle *b)
{
	struct extent *blobs = (void *)buf_cstr(&b->blobs);
	size_t n = b->blobs.n / sizeof(*blobs);

	qsort(blobs, n, sizeof(*blobs), digest_order);
	for (size_t i = 1; i < n; i++)
		if (digest_eq(blobs[i].sha256, blobs[i - 1].sha256))
			return fail(STATUS_FORGED, BUNDLE_BLOBS "%s is in the bundle twice",
			    digest_hex(blobs[i].sha256).s);
	return true;
}

bool
members_list(struct bundle *b, struct lines *in)
{
	struct tar_reader tar = { 0 };
	struct tar_member m;
	const char *stranger = NULL;
	bool ok = bundle_take_input(in, &tar);

	b->fd = tar.fd;
	while (ok && (ok = tar_next(&tar, &m)) && m.type != TAR_END)
		ok = add_member(b, &m, &stranger);
	buf_free(&tar.name);
	if (ok && b->part_count == 0)
		return fail(STATUS_INVALID,
		    "this archive is not a bundle: it has no " BUNDLE_INDEX " at its top");
	if (ok && stranger)
		return fail(STATUS_FORGED, "%s has been added to the bundle", stranger);
	return ok && sort_blobs(b);
}

bool
extent_read(int fd, const struct extent *e, const char *name, struct buf *text, int out)
{
	char block[64 * KiB];
	struct hasher h;

	hash_start(&h);
	for (int64_t done = 0; done < e->size; done += (int64_t)sizeof(block)) {
		struct str data = bytes(block, (size_t)min64(e->size - done, sizeof(block)));

		if (!pread_exact(fd, block, data.n, e->offset + done))
			return fail_errno("can't read %s", name);
		if (out >= 0 && !write_all(out, data))
			return fail_errno("can't copy %s", name);
		if (text)
			buf_put(text, data);
		hash_add(&h, data);
	}
	return digest_eq(hash_end(&h), e->sha256) ||
	    fail(STATUS_FORGED, "%s has been changed: it does not match its digest", name);
}
