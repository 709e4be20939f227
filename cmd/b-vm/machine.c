/* One boot, from its files to the end of its QEMU. */
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/b-vm/vm.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/cell/evidence.h"

enum {
	LAST_REPORT_MS = 200,
	LAST_WORDS = 200
};

void
machine_clear(struct machine *m)
{
	*m = (struct machine){ .workspace = -1 };
	cell_clear(&m->qemu);
	for (size_t i = 0; i < KNOWN_FILES; i++)
		m->files[i].fd = -1;
}

static struct json *
pinned(struct json *vm, const char *name, struct digest sha256)
{
	struct json *part = json_set_new(vm, name, JSON_OBJECT);

	json_set_digest(part, "sha256", sha256);
	return part;
}

static void
describe(struct machine *m, const struct deployment *d, struct digest exe, struct json *isolation)
{
	struct json *vm = json_new(&m->arena, JSON_OBJECT), *qemu = pinned(vm, "qemu", exe),
	            *runtime = json_set_new(vm, "runtime", JSON_OBJECT),
	            *host = json_set_new(vm, "host", JSON_OBJECT);
	struct utsname kernel = { 0 };
	struct json *limits = json_get(isolation, "limits");

	/* No meter watches QEMU's cell. */
	json_remove(limits, "disk");
	if (streq(json_text_at(limits, "memory.by"), "rlimit+sampling"))
		json_set_text(json_get(limits, "memory"), "by", "rlimit");
	uname(&kernel);
	json_set_text(host, "arch", kernel.machine);
	json_set_text(host, "kernel", kernel.release);
	json_set_text(qemu, "path", d->qemu);
	json_set(qemu, "isolation", isolation);
	pinned(vm, "deployment", d->sha256);
	for (enum vm_image image = 0; image < VM_IMAGES; image++)
		pinned(vm, vm_image_names[image], m->files[image].sha256);
	json_set_digest(runtime, "b-guest", m->files[FILE_INIT].sha256);
	json_set_digest(runtime, "b-file", m->files[FILE_TOOL].sha256);
	json_set_text(vm, "accel", d->kvm ? "kvm" : "tcg");
	json_set_text(vm, "machine", "microvm");
	json_set_text(vm, "boot", token_new().s);
	json_set_int(vm, "memory", d->memory);
	json_set_int(vm, "cpus", d->cpus);
	json_set_int(vm, "disk", d->disk);
	json_set_int(vm, "lifetime_ms", d->lifetime_ms);
	json_write(&m->evidence, vm);
}

static bool
start_qemu(struct vm *vm, struct run *run, const int parts[PARTS])
{
	struct machine *m = &vm->machine;
	struct cell *c = &m->qemu;
	struct json *order = qemu_order(&m->arena, &vm->deployment, parts),
	            *isolation = json_new(&m->arena, JSON_OBJECT);
	struct digest exe;

	if (!cell_begin_for(c, &vm->runner.store, &vm->host, order) || !cell_order(c, order) ||
	    !cell_await_ready(c) || !cell_observe(c, isolation)) {
		if (error_status() == STATUS_UNSEALED)
			run_lacks(run, c->missing);
		return fail_wrap(error_status(), "can't confine QEMU");
	}
	if (!exe_hash(&vm->runner.snapshots, c, &exe))
		return fail(STATUS_ERROR, "%s: %s; install qemu-system-x86, or set qemu= in %s",
		    c->grant.exe, strerror(errno), vm->deployment.path);
	cell_release(c);
	for (int fd = 0; fd < 3; fd++)
		close_fd(&c->theirs[fd]);
	describe(m, &vm->deployment, exe, isolation);
	return true;
}

bool
machine_boot(struct vm *vm, struct run *run)
{
	struct machine *m = &vm->machine;
	unsigned char key[LINK_KEY_SIZE];
	int parts[PARTS];
	void *shared = mmap(
	    NULL, sizeof(*m->channels), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED)
		return fail_errno("can't keep the keys");
	qemu_start_timing();
	memset(parts, -1, sizeof(parts));
	random_fill(key, sizeof(key));
	channels_start(m->channels = shared, key);

	/* The guest leaves its scratch disk alone until the first order, so that can come last. */
	bool ok = files_open(vm) && parts_make(vm, key, parts) && start_qemu(vm, run, parts) &&
	    scratch_format(parts[PART_SCRATCH]);
	sodium_memzero(key, sizeof(key));
	for (enum part part = 0; part < PARTS; part++)
		close_fd(&parts[part]);
	return ok;
}

static bool
has_news(const struct machine *m, int wait_ms)
{
	return poll(&(struct pollfd){ m->qemu.channel, POLLIN, 0 }, 1, wait_ms) > 0;
}

bool
machine_can_take(const struct vm *vm, struct digest tenant, int64_t timeout_ms)
{
	const struct machine *m = &vm->machine;

	return m->sound && digest_eq(m->tenant, tenant) && !has_news(m, 0) && files_unchanged(m) &&
	    monotonic_ms() + timeout_ms + BOOT_ALLOWANCE_MS <=
	    m->qemu.born_ms + vm->deployment.lifetime_ms;
}

/* QEMU's own complaints and the guest's console. The first line is the likeliest cause. */
static struct str
first_words(const struct machine *m, char text[LAST_WORDS])
{
	ssize_t n = read(m->qemu.ours[STDERR_FILENO], text, LAST_WORDS);
	struct str rest = text_trim(bytes(text, (size_t)max64(n, 0))), line;

	return str_cut(&rest, '\n', &line) ? text_trim(line) : rest;
}

bool
machine_explain(struct machine *m)
{
	enum status status = error_status();
	AUTO_BUF struct buf text = { 0 };
	char words[LAST_WORDS];
	struct report end;
	pid_t sender;

	buf_printf(&text, "lost the guest: %s", error_text());
	if (status != STATUS_ERROR || !has_news(m, LAST_REPORT_MS))
		return fail(status, "%s", text.p);
	if (!cell_receive(&m->qemu, &end, &sender))
		buf_puts(&text, "; QEMU's cell was killed");
	else if (end.kind == REPORT_NO_EXEC)
		buf_printf(&text, "; can't execute QEMU: %s", strerror(end.value));
	else if (end.kind == REPORT_TIMED_OUT)
		buf_puts(&text, "; its lifetime is over, which the deployment file sets");
	else if (WIFSIGNALED(end.value))
		buf_printf(&text, "; QEMU was killed by signal %d", WTERMSIG(end.value));
	else
		buf_printf(&text, "; QEMU exited with status %d", WEXITSTATUS(end.value));

	struct str said = first_words(m, words);
	if (said.n) {
		buf_puts(&text, ", after: ");
		text_escape(&text, said);
	}
	return fail(status, "%s", buf_cstr(&text));
}

void
machine_end(struct vm *vm)
{
	struct machine *m = &vm->machine;

	cell_dispose(&m->qemu, &vm->runner.store);
	for (size_t i = 0; i < KNOWN_FILES; i++)
		close_fd(&m->files[i].fd);
	close_fd(&m->workspace);
	if (m->channels)
		munmap(m->channels, sizeof(*m->channels));
	buf_free(&m->evidence);
	arena_free(&m->arena);
	machine_clear(m);
}
