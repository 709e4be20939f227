/*
 * A table of roots, chosen by a digest's first two bytes, and then a node for each task, in the
 * order of their first attempts. Each further two bits of the digest choose among a node's
 * children, so that a search among a million tasks reads two or three nodes.
 *
 * Any of the writes since a mark may be lost or kept. So a link to a node beyond *tasks is no
 * link, a node remembers the last entry that it counted, and none crosses a sector.
 */
#include "common/ledger/counts.h"

#include <errno.h>
#include <stddef.h>

#include "common/base/file.h"

/* A link is a node's place plus one, so that 0 is none. */
struct node {
	struct digest task;
	int64_t count, counted;
	uint32_t children[4];
};

enum {
	LINK_SIZE = sizeof(uint32_t),
	ROOT_BITS = 16
};

int64_t
counts_bytes(int64_t tasks)
{
	return (LINK_SIZE << ROOT_BITS) + tasks * (int64_t)sizeof(struct node);
}

static bool
count_again(int fd, struct node *node, int64_t at, int64_t index, int64_t *number)
{
	errno = EBADMSG;
	if (node->count < 1 || node->count - 1 > node->counted)
		return false;
	node->count += index > node->counted;
	node->counted = max64(node->counted, index);
	*number = node->count;
	return pwrite_all(fd, bytes(node, sizeof(*node)), at);
}

bool
counts_add(int fd, int64_t *tasks, struct digest task, int64_t index, int64_t *number)
{
	int64_t link_at = (int64_t)(task.b[0] << 8 | task.b[1]) * LINK_SIZE;
	uint32_t link;
	struct node node;

	if (!pread_exact(fd, &link, LINK_SIZE, link_at))
		return false;
	for (size_t bit = ROOT_BITS; link > 0 && link <= *tasks; bit += 2) {
		int64_t at = counts_bytes(link - 1);

		if (!pread_exact(fd, &node, sizeof(node), at))
			return false;
		if (digest_eq(node.task, task))
			return count_again(fd, &node, at, index, number);
		errno = EBADMSG;
		if (bit == 8 * sizeof(task.b) || memcmp(node.task.b, task.b, ROOT_BITS / 8) != 0)
			return false;

		int64_t child = task.b[bit / 8] >> bit % 8 & 3;

		link = node.children[child];
		link_at = at + (int64_t)offsetof(struct node, children) + child * LINK_SIZE;
	}
	errno = EFBIG;
	if (*tasks == UINT32_MAX)
		return false;
	node = (struct node){ .task = task, .count = *number = 1, .counted = index };
	link = (uint32_t)++ * tasks;
	return pwrite_all(fd, bytes(&node, sizeof(node)), counts_bytes(link - 1)) &&
	    pwrite_all(fd, bytes(&link, LINK_SIZE), link_at);
}
