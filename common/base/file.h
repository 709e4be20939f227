/* Descriptors and small files. These report through errno; the caller knows what to say. */
#pragma once

#include <sys/types.h>

#include "common/base/buf.h"

#define AUTO_CLOSE __attribute__((cleanup(close_fd)))

/* Close *fd unless it is -1, and make it -1. Leaves errno alone. */
void close_fd(int *fd);
/* Move a descriptor out of an AUTO_CLOSE variable. */
int take_fd(int *fd);

bool write_all(int fd, struct str);
bool pwrite_all(int fd, struct str, int64_t offset);
/* Exactly `size` bytes. An early end is EIO. */
bool read_exact(int fd, void *, size_t size);
bool pread_exact(int fd, void *, size_t size, int64_t offset);
/* Append all that is left. More than `limit` bytes is EFBIG. */
bool read_rest(int fd, size_t limit, struct buf *);
bool file_read(int dir, const char *path, size_t limit, struct buf *);

enum put_flags {
	PUT_SYNC = 1, /* durable, name and all, before returning */
	PUT_NEW = 2,  /* EEXIST rather than replace */
};

/* Give `name` in `dir` this content all at once, by way of a temporary file beside it. */
bool file_put(int dir, const char *name, struct str content, mode_t, int put_flags);
/* The same, for a path that the operator gave. */
bool file_put_path(const char *path, struct str content, mode_t, int put_flags);
/* The directory in which file_put_path() would write. */
int file_open_folder(const char *path);

/* Unpredictable bytes. They cannot be done without, so failure ends the process. */
void random_fill(void *, size_t size);

/* 128 random bits as hexadecimal: a nonce, or a name that nobody else will choose. */
struct token {
	char s[33];
};

struct token token_new(void);

/* A name for a file that is about to be renamed. */
struct temp_name {
	char s[48];
};

struct temp_name temp_name_new(void);

/* Would writing to this path destroy one of these, of which "-" is standard input? */
bool is_among_files(const char *path, char *const *operands);
