/*
 * The plainest form of the format: a block with the superblock, a table of 64-byte inodes, and
 * then each file, link and directory in whole blocks of its own. Numbers are little-endian, as
 * the machine is.
 */
#include "cmd/b-vm/erofs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/path.h"
#include "common/base/signals.h"
#include "common/store/owner.h"

#define MAGIC 0xe0f5e1e2

enum {
	BLOCK_BITS = 12,
	BLOCK = 1 << BLOCK_BITS,
	SUPERBLOCK_AT = 1024,
	EXTENDED_AND_FLAT = 1,
	TOP = 1 /* readdir(3) skips inode 0 */
};

struct superblock {
	uint32_t magic, checksum, features;
	uint8_t block_bits, more_slots;
	uint16_t top;
	uint64_t inodes, made_seconds;
	uint32_t made_nanoseconds, blocks, table_block, unused[21];
};

struct inode {
	uint16_t format, attributes, mode, unused;
	uint64_t size;
	uint32_t block, number, uid, gid;
	int64_t seconds;
	uint32_t nanoseconds, links, spare[4];
};

struct __attribute__((packed)) dirent_on_disk {
	uint64_t inode;
	uint16_t name_at;
	uint8_t type, unused;
};

_Static_assert(sizeof(struct superblock) == 128 && sizeof(struct inode) == 64, "the format's");

struct node {
	const struct entry *entry;
	const struct erofs_tree *tree;
	size_t parent, child, sibling; /* indexes; 0 for none */
};

struct name {
	const char *text;
	size_t node;
};

struct image {
	int fd;
	int64_t size, next; /* where the next content goes */
	struct arena arena;
	struct node *nodes;
	size_t count;
};

/* An inode is known by its place in the table, counted in units of 32 bytes. */
static uint64_t
id_of(size_t node)
{
	return node * sizeof(struct inode) / 32;
}

static int64_t
whole_blocks(int64_t size)
{
	return (size + BLOCK - 1) / BLOCK * BLOCK;
}

static size_t
add_node(struct image *im, const struct erofs_tree *tree, const struct entry *e, size_t parent)
{
	im->nodes[im->count] = (struct node){ e, tree, parent, 0, im->nodes[parent].child };
	if (im->count != TOP)
		im->nodes[parent].child = im->count;
	return im->count++;
}

static size_t
add_folder(struct image *im, const char *name, struct timespec mtime)
{
	struct entry *e = arena_alloc(&im->arena, 1, sizeof(*e));

	*e = (struct entry){ .path = name, .type = ENTRY_DIRECTORY, .mtime = mtime };
	return add_node(im, NULL, e, TOP);
}

static void
add_tree(struct image *im, const struct erofs_tree *tree)
{
	const struct manifest *m = tree->manifest;
	size_t top = tree->name ? add_folder(im, tree->name, m->mtime) : TOP, first = im->count;

	for (const struct entry *e = m->entries; e != m->entries + m->n; e++) {
		const struct entry *parent = manifest_parent(m, e->path);

		add_node(im, tree, e, parent ? first + (size_t)(parent - m->entries) : top);
	}
}

static int
name_order(const void *a, const void *b)
{
	return strcmp(((const struct name *)a)->text, ((const struct name *)b)->text);
}

/* A block has its entries, and then their names. The last block is not filled up. */
static void
list_names(const struct image *im, const struct name *names, size_t count, struct buf *out)
{
	for (size_t first = 0, end; first < count; first = end) {
		size_t used = 0;

		while (out->n % BLOCK)
			buf_putc(out, '\0');
		for (end = first; end < count &&
		     (used += sizeof(struct dirent_on_disk) + strlen(names[end].text)) <= BLOCK;)
			end++;
		for (size_t i = first, at = (end - first) * sizeof(struct dirent_on_disk); i < end;
		     at += strlen(names[i++].text)) {
			char type = im->nodes[names[i].node].entry->type;
			struct dirent_on_disk d = { id_of(names[i].node), (uint16_t)at,
				type == ENTRY_DIRECTORY  ? 2
				    : type == ENTRY_LINK ? 7
				                         : 1,
				0 };

			buf_put(out, bytes(&d, sizeof(d)));
		}
		for (size_t i = first; i < end; i++)
			buf_puts(out, names[i].text);
	}
}

static bool
list_directory(const struct image *im, size_t dir, struct inode *inode, struct buf *out)
{
	AUTO_BUF struct buf list = { 0 };
	const struct name dots[] = { { ".", dir }, { "..", im->nodes[dir].parent } };

	buf_put(&list, bytes(dots, sizeof(dots)));
	inode->links = 2;
	for (size_t i = im->nodes[dir].child; i; i = im->nodes[i].sibling) {
		struct name name = { path_last_part(im->nodes[i].entry->path), i };

		if (strlen(name.text) > NAME_MAX)
			return fail(STATUS_ERROR, "%s: the name is too long", name.text);
		buf_put(&list, bytes(&name, sizeof(name)));
		inode->links += im->nodes[i].entry->type == ENTRY_DIRECTORY;
	}
	qsort(list.p, list.n / sizeof(*dots), sizeof(*dots), name_order);
	list_names(im, (const struct name *)list.p, list.n / sizeof(*dots), out);
	return true;
}

static uint16_t
mode_of(const struct entry *e)
{
	return e->type == ENTRY_DIRECTORY ? S_IFDIR | 0755
	    : e->type == ENTRY_LINK       ? S_IFLNK | 0777
	    : e->type == ENTRY_EXECUTABLE ? S_IFREG | 0755
	                                  : S_IFREG | 0644;
}

static bool
cant_write(void)
{
	return fail_errno("can't write the guest's disk in the state directory");
}

static bool
write_node(struct image *im, size_t i, struct inode *inode)
{
	const struct node *node = &im->nodes[i];
	const struct entry *e = node->entry;
	AUTO_BUF struct buf listing = { 0 };
	int64_t at = im->next;

	*inode = (struct inode){ EXTENDED_AND_FLAT, .mode = mode_of(e),
		.block = (uint32_t)(at / BLOCK), .number = (uint32_t)i, .uid = OVERFLOW_ID,
		.gid = OVERFLOW_ID, .seconds = e->mtime.tv_sec,
		.nanoseconds = (uint32_t)e->mtime.tv_nsec, .links = 1 };
	if (e->type == ENTRY_DIRECTORY && !list_directory(im, i, inode, &listing))
		return false;
	inode->size = listing.n ? listing.n : (uint64_t)e->size;
	if ((im->next += whole_blocks((int64_t)inode->size)) > im->size)
		return fail(STATUS_REFUSED,
		    "the inputs don't fit on the guest's disk of %" PRId64 " GiB; --exclude some",
		    im->size / GiB);
	if (signal_caught())
		return fail(STATUS_FAILED, "cancelled: never started");
	if (listing.n)
		return pwrite_all(im->fd, buf_str(&listing), at) || cant_write();
	return e->size == 0 || node->tree->fill(node->tree->source, e, im->fd, at);
}

static bool
write_image(struct image *im)
{
	struct inode *table = arena_alloc(&im->arena, im->count, sizeof(*table));
	struct str whole = bytes(table, im->count * sizeof(*table));

	im->next = BLOCK + whole_blocks((int64_t)whole.n);
	for (size_t i = TOP; i < im->count; i++)
		if (!write_node(im, i, &table[i]))
			return false;

	struct superblock super = { MAGIC, .block_bits = BLOCK_BITS, .top = (uint16_t)id_of(TOP),
		.inodes = im->count - TOP, .blocks = (uint32_t)(im->next / BLOCK),
		.table_block = 1 };
	return (pwrite_all(im->fd, whole, BLOCK) &&
	           pwrite_all(im->fd, bytes(&super, sizeof(super)), SUPERBLOCK_AT)) ||
	    cant_write();
}

bool
erofs_write(int image, int64_t size, const struct erofs_tree *trees, size_t count)
{
	struct image im = { .fd = image, .size = size, .count = TOP };
	size_t nodes = TOP + 1;

	if (ftruncate(image, 0) < 0 || ftruncate(image, size) < 0)
		return cant_write();
	for (size_t i = 0; i < count; i++)
		nodes += 1 + trees[i].manifest->n;
	im.nodes = arena_alloc(&im.arena, nodes, sizeof(*im.nodes));
	add_folder(&im, ".", (struct timespec){ 0 });
	for (size_t i = 0; i < count; i++)
		add_tree(&im, &trees[i]);

	bool ok = write_image(&im);
	arena_free(&im.arena);
	return ok;
}
