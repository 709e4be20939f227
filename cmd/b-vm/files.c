/* The files that a guest is made of. Each is hashed and used through one descriptor. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "cmd/b-vm/vm.h"
#include "common/base/dir.h"
#include "common/base/self.h"
#include "common/cell/evidence.h"

static bool
know(const struct vm *vm, struct known_file *f)
{
	return (fstat(f->fd, &f->seen) == 0 &&
	           file_digest(&vm->runner.snapshots, f->fd, true, &f->sha256)) ||
	    fail_errno("%s", f->path);
}

static bool
know_image(struct vm *vm, enum vm_image image)
{
	const struct deployment *d = &vm->deployment;
	struct known_file *f = &vm->machine.files[image];

	if ((f->fd = deployment_open(f->path = d->images[image].path)) < 0)
		return fail_wrap(STATUS_UNSEALED, "the guest's %s", vm_image_names[image]);
	if (!know(vm, f))
		return false;
	return digest_eq(f->sha256, d->images[image].sha256) ||
	    fail(STATUS_UNSEALED,
	        "%s is not the file that %s pins; if that is meant, write %s_sha256=%s there",
	        f->path, d->path, vm_image_names[image], digest_hex(f->sha256).s);
}

static bool
is_static(int program)
{
	Elf64_Ehdr file;
	Elf64_Phdr part;

	if (!pread_exact(program, &file, sizeof(file), 0))
		return false;
	for (size_t i = 0; i < file.e_phnum; i++)
		if (!pread_exact(
		        program, &part, sizeof(part), (int64_t)(file.e_phoff + i * sizeof(part))) ||
		    part.p_type == PT_INTERP)
			return false;
	return true;
}

static bool
know_program(struct vm *vm, const char *name, struct known_file *f)
{
	const char *path = tool_path(&vm->machine.arena, name);

	if ((f->fd = open(f->path = path ? path : "", O_RDONLY | O_CLOEXEC)) < 0)
		return fail(STATUS_ERROR, "%s: %s; install it beside b-vm", name, strerror(errno));
	return know(vm, f) &&
	    (is_static(f->fd) ||
	        fail(STATUS_ERROR,
	            "%s needs shared libraries, which a guest lacks; "
	            "install the static ones that configure names, and build again",
	            path));
}

bool
files_open(struct vm *vm)
{
	for (enum vm_image image = 0; image < VM_IMAGES; image++)
		if (!know_image(vm, image))
			return false;
	return know_program(vm, "b-guest", &vm->machine.files[FILE_INIT]) &&
	    know_program(vm, "b-file", &vm->machine.files[FILE_TOOL]);
}

bool
files_unchanged(const struct machine *m)
{
	struct stat now;

	for (const struct known_file *f = m->files; f < m->files + KNOWN_FILES; f++)
		if (f->fd >= 0 &&
		    (fstat(f->fd, &now) < 0 || !same_time(now.st_ctim, f->seen.st_ctim)))
			return fail(STATUS_UNSEALED,
			    "%s has changed since it was hashed; propose the request again",
			    f->path);
	return true;
}

bool
file_copy(int from, int64_t size, int to, int64_t offset)
{
	if (lseek(to, offset, SEEK_SET) < 0)
		return false;
	for (off_t done = 0; done < size;) {
		ssize_t n = sendfile(to, from, &done, (size_t)(size - done));

		if (n == 0)
			errno = EIO;
		if (n <= 0 && errno != EINTR)
			return false;
	}
	return true;
}
