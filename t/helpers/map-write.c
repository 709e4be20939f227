/*
 * usage: map-write FILE
 *
 * Map the file, and close it. Store the first byte of each line of input at the start of the
 * mapping, and then echo the line. Only the first such store moves the file's times.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int
main(int argc, char **argv)
{
	int fd = argc == 2 ? open(argv[1], O_RDWR) : -1;
	char *map = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), line[16];

	if (map == MAP_FAILED) {
		perror("map-write");
		return 1;
	}
	close(fd);
	while (fgets(line, sizeof(line), stdin)) {
		*map = *line;
		fputs(line, stdout);
		fflush(stdout);
	}
	return 0;
}
