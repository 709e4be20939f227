/* What QEMU is lent. None of it has a name, so none can be left behind. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/b-vm/erofs.h"
#include "cmd/b-vm/vm.h"
#include "common/store/walk.h"

#define WORKSPACE_DISK_MAX (256 * GiB)

static int
in_memory(const char *name)
{
	return memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
}

static int
for_reading(int fd)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return open(path, O_RDONLY | O_CLOEXEC);
}

static int
sealed(int fd)
{
	return fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) == 0
	    ? for_reading(fd)
	    : -1;
}

/* QEMU opens these again by name, as a user who may not be able to read the originals. */
static int
copy_of(const struct known_file *f)
{
	AUTO_CLOSE int fd = in_memory("image");

	return file_copy(f->fd, f->seen.st_size, fd, 0) ? sealed(fd) : -1;
}

/* A cpio header in the "newc" form, at the next multiple of four bytes. */
static bool
put_cpio_header(int fd, int64_t *at, const char *name, unsigned mode, int64_t size)
{
	AUTO_BUF struct buf text = { 0 };

	buf_printf(&text, "070701%08x%08x%016x%08x%08x%08" PRIx64 "%032x%08zx%08x%s", 0, mode, 0, 1,
	    0, size, 0, strlen(name) + 1, 0, name);
	do
		buf_putc(&text, '\0');
	while (text.n % 4);
	*at = (*at + 3) / 4 * 4 + (int64_t)text.n;
	return pwrite_all(fd, buf_str(&text), *at - (int64_t)text.n);
}

/* The kernel unpacks one archive after another: the pinned modules, and then our init. */
static int
make_initrd(const struct known_file *modules, const struct known_file *init)
{
	AUTO_CLOSE int fd = in_memory("initrd");
	int64_t at = modules->seen.st_size, size = init->seen.st_size;

	if (!file_copy(modules->fd, at, fd, 0) ||
	    !put_cpio_header(fd, &at, "b-guest", S_IFREG | 0700, size) ||
	    !file_copy(init->fd, size, fd, at))
		return -1;
	at += size;
	return put_cpio_header(fd, &at, "TRAILER!!!", 0, 0) ? sealed(fd) : -1;
}

struct runtime {
	const struct known_file *tool;
	const unsigned char *key;
};

static bool
fill_runtime(const void *source, const struct entry *e, int image, int64_t offset)
{
	const struct runtime *r = source;
	unsigned char seed[LINK_KEY_SIZE];

	random_fill(seed, sizeof(seed));
	return (streq(e->path, RUNTIME_FILE_TOOL)
	               ? file_copy(r->tool->fd, e->size, image, offset)
	               : pwrite_all(image,
	                     bytes(streq(e->path, RUNTIME_KEY) ? r->key : seed, LINK_KEY_SIZE),
	                     offset)) ||
	    fail_errno("can't write the runtime disk");
}

static int
make_runtime(const struct known_file *tool, const unsigned char *key)
{
	struct entry entries[] = {
		{ RUNTIME_FILE_TOOL, tool->seen.st_size, .type = ENTRY_EXECUTABLE },
		{ RUNTIME_KEY, LINK_KEY_SIZE, .type = ENTRY_FILE },
		{ RUNTIME_SEED, LINK_KEY_SIZE, .type = ENTRY_FILE },
	};
	struct erofs_tree tree = { NULL, &(struct manifest){ entries, .n = LEN(entries) },
		fill_runtime, &(struct runtime){ tool, key } };
	AUTO_CLOSE int fd = in_memory("runtime");

	return erofs_write(fd, (tool->seen.st_size / MiB + 2) * MiB, &tree, 1) ? sealed(fd) : -1;
}

static int
make_empty(const struct store *store, int64_t size)
{
	AUTO_CLOSE int fd = nameless_file(store, 0);

	return fd >= 0 && ftruncate(fd, size) == 0 ? take_fd(&fd) : -1;
}

static int
make_part(struct vm *vm, enum part part, const unsigned char *key)
{
	struct machine *m = &vm->machine;

	switch (part) {
	case PART_KERNEL:
		return copy_of(&m->files[VM_KERNEL]);
	case PART_INITRD:
		return make_initrd(&m->files[VM_MODULES], &m->files[FILE_INIT]);
	case PART_FIRMWARE:
		return copy_of(&m->files[VM_FIRMWARE]);
	case PART_ROOT:
		return for_reading(m->files[VM_ROOT].fd);
	case PART_RUNTIME:
		return make_runtime(&m->files[FILE_TOOL], key);
	case PART_WORKSPACE:
		m->workspace = make_empty(&vm->runner.store, WORKSPACE_DISK_MAX);
		return m->workspace < 0 ? -1 : for_reading(m->workspace);
	default:
		return make_empty(&vm->runner.store, vm->deployment.disk);
	}
}

bool
parts_make(struct vm *vm, const unsigned char key[LINK_KEY_SIZE], int parts[PARTS])
{
	struct machine *m = &vm->machine;

	for (enum part part = 0; part < PARTS; part++)
		if ((parts[part] = make_part(vm, part, key)) < 0)
			return fail_errno("can't make the guest's disks");
	if (!files_unchanged(m))
		return false;
	/* All but the root have been copied, and may now be replaced. */
	for (size_t i = 0; i < KNOWN_FILES; i++)
		if (i != VM_ROOT)
			close_fd(&m->files[i].fd);
	return true;
}

/* Overlayfs needs extended attributes, which the guest kernel's tmpfs lacks. */
bool
scratch_format(int scratch)
{
	static char features[] =
	    "none,extent,flex_bg,uninit_bg,sparse_super,sparse_super2,filetype,dir_index,"
	    "dir_nlink,ext_attr,extra_isize,large_file,huge_file";
	static char *const argv[] = { "mke2fs", "-qF", "-b4096", "-I256", "-i8192", "-m0",
		"-Tdefault", "-O", features, "-E", "nodiscard,lazy_itable_init=1,num_backup_sb=0",
		"/dev/fd/0", NULL };
	static char *const envp[] = { "MKE2FS_CONFIG=/dev/null", NULL };
	posix_spawn_file_actions_t actions;
	int status = 0;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, scratch, STDIN_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	errno = posix_spawn(&pid, "/sbin/mke2fs", &actions, NULL, argv, envp);
	posix_spawn_file_actions_destroy(&actions);
	if (errno)
		return fail(STATUS_ERROR, "/sbin/mke2fs: %s; install e2fsprogs", strerror(errno));
	return (waitpid(pid, &status, 0) == pid && status == 0) ||
	    fail(STATUS_ERROR, "mke2fs could not make the guest's scratch disk");
}

static bool
fill_from_snapshot(const void *reader, const struct entry *e, int image, int64_t offset)
{
	int layer = snapshot_layer_of(reader, e->path);
	char target[PATH_MAX];
	struct stat st;
	AUTO_CLOSE int fd = e->type == ENTRY_LINK ? -1 : entry_open(layer, e->path, &st);

	return (e->type == ENTRY_LINK ? entry_read_link(layer, e->path, target) &&
	                   pwrite_all(image, str(target), offset)
	                              : fd >= 0 && file_copy(fd, e->size, image, offset)) ||
	    fail_errno("can't put %s on the guest's disk", e->path);
}

bool
workspace_load(struct vm *vm, struct run *run)
{
	struct machine *m = &vm->machine;
	struct json *guest = json_get(run->order, "guest");
	AUTO_MANIFEST struct manifest inputs = { 0 }, image = { 0 };
	struct summary sums[2] = { run->workspace.inputs };
	struct erofs_tree trees[] = { { "inputs", &inputs, fill_from_snapshot,
		                          &run->workspace.reader },
		{ "image", &image, fill_from_snapshot, &run->image } };
	size_t count = json_count(json_get(run->order, "image")) ? 2 : 1;

	if (count == 2 && !summary_read(json_at(run->record->json, "inputs.image"), &sums[1]))
		return false;

	struct hex disk = digest_hex(digest_of(bytes(sums, sizeof(sums))));
	/* Under these names, a disk that the guest has not read anew would show nothing. */
	for (size_t i = 0; i < count; i++)
		trees[i].name = arena_printf(guest->arena, "%s-%.16s", trees[i].name, disk.s);
	json_set_text(guest, "disk", disk.s);
	json_set_text(guest, "inputs", trees[0].name);
	if (!run->workspace.is_copy)
		json_push_text(json_set_new(run->order, "layers", JSON_ARRAY), trees[0].name);
	if (count == 2)
		json_push_text(json_set_new(run->order, "image", JSON_ARRAY), trees[1].name);
	if (streq(disk.s, m->disk.s))
		return true;
	m->disk = disk;
	return manifest_load(&vm->runner.store, &sums[0], &inputs) &&
	    (count < 2 || manifest_load(&vm->runner.store, &sums[1], &image)) &&
	    erofs_write(m->workspace, WORKSPACE_DISK_MAX, trees, count);
}
