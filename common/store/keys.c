/* The keys that the state directory holds. Of tools that race to make one, the first wins. */
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/store/state.h"

#define SECRET_FILE "stamp.key"

/* A page of its own, which neither a core dump nor a cell's first process gets a copy of. */
static unsigned char *
private_page(void)
{
	void *page =
	    mmap(NULL, SECRET_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED || madvise(page, SECRET_SIZE, MADV_WIPEONFORK) < 0)
		return NULL;
	madvise(page, SECRET_SIZE, MADV_DONTDUMP);
	return page;
}

const unsigned char *
state_secret(const struct state *s)
{
	unsigned char *secret = private_page();
	AUTO_CLOSE int fd = openat(s->fd, "keys/" SECRET_FILE, O_RDONLY | O_CLOEXEC);

	if (secret && fd < 0 && errno == ENOENT) {
		AUTO_CLOSE int keys = state_dir(s, "keys");

		random_fill(secret, SECRET_SIZE);
		if (keys >= 0 &&
		    (file_put(
		         keys, SECRET_FILE, bytes(secret, SECRET_SIZE), 0600, PUT_NEW | PUT_SYNC) ||
		        errno == EEXIST))
			fd = openat(keys, SECRET_FILE, O_RDONLY | O_CLOEXEC);
	}
	if (secret && fd >= 0 && read_exact(fd, secret, SECRET_SIZE))
		return secret;
	error_set_errno("%s/keys/" SECRET_FILE, s->path);
	return NULL;
}

static bool
make_signing_key(const struct state *s, const char *path)
{
	AUTO_CLOSE int keys = state_dir(s, "keys");
	AUTO_BUF struct buf pem = { 0 };
	struct signing_key key;

	if (keys < 0 || !key_generate(&key))
		return false;
	key_write_private(&pem, &key);
	bool made = file_put(keys, SIGNING_FILE, buf_str(&pem), 0600, PUT_NEW | PUT_SYNC);
	bool ok = made || errno == EEXIST || fail_errno("%s", path);
	if (made)
		say("made the signing key %s in %s; \"b-seal pubkey\" prints its public half",
		    key.public.id, path);
	sodium_memzero(pem.p, pem.n);
	sodium_memzero(&key, sizeof(key));
	return ok;
}

bool
state_signing_key(const struct state *s, const char *flag, struct signing_key *key)
{
	AUTO_BUF struct buf path = { 0 };

	if (named_key(flag))
		return key_load(key, named_key(flag)) && certificate_fits(key, named_key(flag));
	buf_printf(&path, "%s/keys/" SIGNING_FILE, s->path);
	return (key_load(key, buf_cstr(&path)) ||
	           (errno == ENOENT && make_signing_key(s, path.p) && key_load(key, path.p))) &&
	    certificate_fits(key, path.p);
}
