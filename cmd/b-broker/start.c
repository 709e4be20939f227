/* From an order to a broker that is ready to serve. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cmd/b-broker/mint.h"
#include "cmd/b-broker/models.h"
#include "cmd/b-broker/upstream.h"
#include "cmd/b-broker/watch.h"
#include "common/walls/landlock.h"

struct broker broker = { .domains = -1, .vault = -1, .calls = -1, .notes = -1, .stop = -1 };

void
broker_halt(const char *why)
{
	const char *none = NULL;

	if (atomic_compare_exchange_strong(&broker.halted, &none, why))
		eventfd_write(broker.stop, 1);
}

/* A connection takes two descriptors, and a look-up one more. */
static void
fit_limits(void)
{
	struct rlimit files;

	mallopt(M_ARENA_MAX, 2);
	if (getrlimit(RLIMIT_NOFILE, &files) < 0)
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	broker.connections_max = min64(broker.connections_max, ((int64_t)files.rlim_cur - 64) / 3);
}

bool
broker_start(const struct json *order)
{
	struct broker *b = &broker;

	b->egress = json_get(order, "egress");
	b->models = json_get(order, "models");
	b->idle_ms = json_to_int(json_get(b->egress, "idle_ms"), 0);
	b->connections_max = json_to_int(json_get(b->egress, "connections"), 0);
	if (!b->idle_ms || !b->connections_max)
		return fail(STATUS_INVALID, "the order can't be read; use tools of one version");
	fit_limits();
	/* Its memory holds secrets, and a core file would too. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	if ((b->stop = eventfd(0, EFD_CLOEXEC)) < 0)
		return fail_errno("eventfd");
	if (!store_open(&b->store))
		return false;
	if ((b->vault = openat(b->store.state.fd, VAULT, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 &&
	    errno != ENOENT)
		return fail_errno("%s/" VAULT, b->store.state.path);
	return labels_start(order) && gate_read(&b->gate, &b->arena, b->egress, b->domain) &&
	    watch_start(order) && upstream_start() && models_start() && servers_start() &&
	    mint_start();
}

/* It keeps what a look-up reads, its root's folder, and the secrets if it is to use any. */
void
broker_confine(void)
{
	bool reveals = json_count(json_get(broker.egress, "reveal"));
	struct place places[] = {
		{ broker.domain ? openat(broker.domains, broker.domain->root, O_PATH | O_CLOEXEC)
		                : -1,
		    MAY_EDIT },
		{ reveals ? open("/proc", O_PATH | O_CLOEXEC) : -1, MAY_READ },
		{ reveals || json_count(json_get(broker.egress, "secrets")) ? dup(broker.vault)
		                                                            : -1,
		    MAY_EDIT },
	};

	prctl(PR_SET_DUMPABLE, 0);
	confine_with_tcp(places, LEN(places));
	for (size_t i = 0; i < LEN(places); i++)
		close_fd(&places[i].dir);
}
