#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/codec.h"
#include "common/base/dir.h"
#include "common/base/error.h"

void
close_fd(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

int
take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

/* In both transfers an offset of -1 means the descriptor's own position. */
bool
pwrite_all(int fd, struct str s, int64_t offset)
{
	for (size_t done = 0; done < s.n;) {
		ssize_t n = offset < 0 ? write(fd, s.p + done, s.n - done)
		                       : pwrite(fd, s.p + done, s.n - done, offset + (off_t)done);

		if (n < 0 && errno != EINTR)
			return false;
		done += n < 0 ? 0 : (size_t)n;
	}
	return true;
}

bool
pread_exact(int fd, void *out, size_t size, int64_t offset)
{
	for (size_t done = 0; done < size;) {
		char *p = (char *)out + done;
		ssize_t n = offset < 0 ? read(fd, p, size - done)
		                       : pread(fd, p, size - done, offset + (off_t)done);

		if (n == 0)
			errno = EIO;
		if (n <= 0 && errno != EINTR)
			return false;
		done += n < 0 ? 0 : (size_t)n;
	}
	return true;
}

bool
write_all(int fd, struct str s)
{
	return pwrite_all(fd, s, -1);
}

bool
read_exact(int fd, void *out, size_t size)
{
	return pread_exact(fd, out, size, -1);
}

bool
read_rest(int fd, size_t limit, struct buf *out)
{
	for (size_t start = out->n; out->n - start <= limit;) {
		char *room = buf_room(out, 4 * KiB);
		ssize_t n = read(fd, room, out->cap - out->n - 1);

		if (n == 0)
			return true;
		if (n < 0 && errno != EINTR)
			return false;
		out->n += n < 0 ? 0 : (size_t)n;
	}
	errno = EFBIG;
	return false;
}

bool
file_read(int dir, const char *path, size_t limit, struct buf *out)
{
	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	return fd >= 0 && read_rest(fd, limit, out);
}

bool
file_put(int dir, const char *name, struct str content, mode_t mode, int flags)
{
	struct temp_name temp = temp_name_new();
	AUTO_CLOSE int fd = openat(dir, temp.s, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	if (fd < 0)
		return false;
	bool ok = write_all(fd, content) && (!(flags & PUT_SYNC) || fsync(fd) == 0) &&
	    (flags & PUT_NEW ? linkat(dir, temp.s, dir, name, 0)
	                     : renameat(dir, temp.s, dir, name)) == 0;
	if (!ok || (flags & PUT_NEW)) {
		int saved = errno;

		unlinkat(dir, temp.s, 0);
		errno = saved;
	}
	return ok && (!(flags & PUT_SYNC) || fsync(dir) == 0);
}

int
file_open_folder(const char *path)
{
	const char *slash = strrchr(path, '/');
	AUTO_BUF struct buf parent = { 0 };

	buf_put(&parent, slash ? bytes(path, (size_t)(slash - path) + 1) : str("."));
	return open(buf_cstr(&parent), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool
file_put_path(const char *path, struct str content, mode_t mode, int flags)
{
	const char *slash = strrchr(path, '/');
	AUTO_CLOSE int dir = file_open_folder(path);

	return dir >= 0 && file_put(dir, slash ? slash + 1 : path, content, mode, flags);
}

void
random_fill(void *out, size_t size)
{
	if (getentropy(out, size) < 0) {
		say("the kernel gives no random bytes: %s", strerror(errno));
		_exit(STATUS_ERROR);
	}
}

struct token
token_new(void)
{
	struct token token;
	char raw[sizeof(token.s) / 2];

	random_fill(raw, sizeof(raw));
	hex_encode(token.s, bytes(raw, sizeof(raw)));
	return token;
}

struct temp_name
temp_name_new(void)
{
	struct temp_name name;

	snprintf(name.s, sizeof(name.s), ".bulkhead-%s", token_new().s);
	return name;
}

bool
is_among_files(const char *path, char *const *operands)
{
	struct stat file, st;

	if (stat(path, &file) < 0 || !S_ISREG(file.st_mode))
		return false;
	for (; *operands; operands++)
		if ((streq(*operands, "-") ? fstat(STDIN_FILENO, &st) : stat(*operands, &st)) ==
		        0 &&
		    same_file(&st, &file))
			return true;
	return false;
}
