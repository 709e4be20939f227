/*
 * usage: mktar TYPE:NAME[:TEXT] ...
 *
 * Write a tar that holds just these entries, however unwise. TEXT is a file's content or a link's
 * target. A `z` is a file of TEXT zero bytes. Every entry is dated 1000000000.
 */
#include <stdio.h>
#include <stdlib.h>

#include "common/base/base.h"

static const struct kind {
	char letter, flag;
	unsigned mode;
} kinds[] = {
	{ 'f', '0', 0600 },
	{ 'x', '0', 06777 },
	{ 'z', '0', 0644 },
	{ 'd', '5', 03000 },
	{ 'h', '1', 0644 },
	{ 'l', '2', 0777 },
	{ 'c', '3', 0666 },
	{ 'b', '4', 0666 },
	{ 'p', '6', 0666 },
};

static void
put_zeros(size_t n)
{
	static const char zeros[64 * KiB];

	for (size_t some; n; n -= some)
		if (!(some = fwrite(zeros, 1, n < sizeof(zeros) ? n : sizeof(zeros), stdout)))
			exit(1);
}

static void
put_header(const struct kind *k, const char *name, const char *target, size_t size)
{
	char block[512] = "";
	unsigned sum = 0;

	snprintf(block, 100, "%s", name);
	snprintf(block + 100, 8, "%07o", k->mode);
	snprintf(block + 124, 12, "%011zo", size & 077777777777);
	snprintf(block + 136, 12, "%011o", 1000000000);
	memset(block + 148, ' ', 8);
	block[156] = k->flag;
	snprintf(block + 157, 100, "%s", target);
	memcpy(block + 257, (char[]){ 'u', 's', 't', 'a', 'r', 0, '0', '0' }, 8);
	for (size_t i = 0; i < sizeof(block); i++)
		sum += (unsigned char)block[i];
	snprintf(block + 148, 7, "%06o", sum & 0777777);
	fwrite(block, 1, sizeof(block), stdout);
}

static void
put_entry(const struct kind *k, char *rest)
{
	const char *name = strsep(&rest, ":"), *text = rest ? rest : "";
	size_t given = k->flag == '0' && k->letter != 'z' ? strlen(text) : 0;
	size_t size = k->letter == 'z' ? strtoull(text, NULL, 10) : given;

	put_header(k, name, k->flag == '0' ? "" : text, size);
	fwrite(text, 1, given, stdout);
	put_zeros(size - given + (-size & 511));
}

int
main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		const struct kind *k = kinds;

		while (k->letter != argv[i][0])
			if (++k == kinds + LEN(kinds))
				return 2;
		put_entry(k, argv[i] + 2);
	}
	put_zeros(1024);
	return fflush(stdout) != 0;
}
