#include "common/cell/meter.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include "common/base/clock.h"

/* Samples are this far apart, or further if they would take over a fiftieth of a core. */
enum {
	SAMPLE_MS = 100,
	SAMPLE_SHARE = 50,
	SAMPLE_GAP_MAX = 2000
};

static int64_t
free_space(const struct cell *c)
{
	struct statvfs fs;

	return fstatvfs(c->scratch.fd, &fs) == 0 ? (int64_t)(fs.f_bfree * fs.f_frsize) : 0;
}

static void
raise_to(int64_t *peak, int64_t now)
{
	*peak = now > *peak ? now : *peak;
}

static void
note_excess(struct meter *m, const char *setting, int64_t used, int64_t limit)
{
	if (!m->exceeded && limit >= 0 && used > limit && !is_waived(&m->cell->grant, WALL_LIMITS))
		m->exceeded = setting;
}

/* What lies beyond our sight is taken to be all that the file system has lost since the start. */
static void
measure_disk(struct meter *m, struct usage *now, bool whole)
{
	const struct cell *c = m->cell;

	whole &= sample_disk(c->upper, ".", now);
	whole &= !c->grant.writable_root || sample_disk(c->scratch.fd, "root-upper", now);
	for (size_t i = 0; i < m->caches->n; i++)
		whole &= sample_disk(m->caches->locks[i], CACHE_FILES, now);
	now->disk -= min64(now->disk, m->copied + m->caches->bytes);
	raise_to(&m->peak.disk, now->disk);
	raise_to(&m->peak.file_size, now->file_size);
	if (!whole)
		raise_to(&now->disk, m->free_at_start - free_space(c));
	note_excess(m, "disk", now->disk, c->grant.disk);
}

static void
take_sample(struct meter *m)
{
	const struct grant *g = &m->cell->grant;
	struct cgroup_usage exact;
	struct usage now = { 0 };

	/* Parents first, so that a child which is reaped meanwhile is not counted twice. */
	sample_init(m->cell->init, &now);
	bool whole = m->proc >= 0 && sample_processes(m->proc, &now);
	cgroup_measure(&m->cell->cgroup, &exact);
	raise_to(&now.cpu_ms, exact.cpu_ms);
	/* Resident sizes count shared pages again for each process, so they only raise the
	 * question. */
	if (g->memory >= 0 && now.memory > g->memory && !(m->cell->cgroup.enforced & CGROUP_MEMORY))
		note_excess(m, "memory", now.memory = sample_private_memory(m->proc), g->memory);
	raise_to(&now.memory, now.nameless);
	note_excess(m, "memory", now.nameless, g->memory);
	raise_to(&m->peak.cpu_ms, now.cpu_ms);
	raise_to(&m->peak.memory, now.memory);
	raise_to(&m->peak.processes, now.processes);
	raise_to(&m->peak.descriptors, now.descriptors);
	note_excess(m, "cpu", now.cpu_ms, g->cpu_ms);
	measure_disk(m, &now, whole);
}

void
meter_start(struct meter *m, const struct cell *c, const struct caches *caches)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/root/proc", (int)c->workload);
	*m = (struct meter){ .cell = c, .caches = caches, .due_ms = monotonic_ms() + SAMPLE_MS };
	m->proc = c->grant.proc ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	m->free_at_start = free_space(c);
	if (!c->grant.layers[0]) {
		struct usage copy = { 0 };

		sample_disk(c->upper, ".", &copy);
		m->copied = copy.disk;
	}
}

bool
meter_check(struct meter *m)
{
	int64_t start = monotonic_ms();

	if (m->exceeded || start < m->due_ms)
		return !m->exceeded;
	take_sample(m);

	int64_t now = monotonic_ms(), gap = SAMPLE_MS;
	raise_to(&gap, min64((now - start) * SAMPLE_SHARE, SAMPLE_GAP_MAX));
	m->due_ms = now + gap;
	return !m->exceeded;
}

static bool
has_rlimit(const struct grant *g, int resource)
{
	for (size_t i = 0; i < g->limit_count; i++)
		if (g->limits[i].resource == resource)
			return true;
	return false;
}

/* Only what was seen: an allocation that an rlimit refused looks like any other failure. */
static const char *
ended_by(const struct meter *m, const struct report *end, const struct cgroup_usage *exact)
{
	const struct grant *g = &m->cell->grant;
	int number = WIFSIGNALED(end->value) ? WTERMSIG(end->value) : 0;

	if (end->kind != REPORT_ENDED)
		return end->kind == REPORT_TIMED_OUT ? "timeout" : NULL;
	if (m->exceeded || end->value == 0)
		return m->exceeded;
	if (has_rlimit(g, RLIMIT_CPU) &&
	    (number == SIGXCPU || (number == SIGKILL && m->peak.cpu_ms >= g->cpu_ms)))
		return "cpu";
	if (has_rlimit(g, RLIMIT_FSIZE) && number == SIGXFSZ)
		return "file_size";
	return exact->out_of_memory ? "memory" : exact->out_of_processes ? "processes" : NULL;
}

void
meter_finish(struct meter *m, const struct report *end, struct json *run)
{
	struct json *usage = json_set_new(run, "usage", JSON_OBJECT);
	struct cgroup_usage exact;

	measure_disk(m, &(struct usage){ 0 }, true);
	cgroup_measure(&m->cell->cgroup, &exact);
	raise_to(&m->peak.cpu_ms, end ? end->cpu_ms : 0);
	raise_to(&m->peak.cpu_ms, exact.cpu_ms);
	raise_to(&m->peak.memory, end ? end->largest : 0);
	json_set_int(usage, "cpu_ms", m->peak.cpu_ms);
	json_set_int(usage, "memory", exact.memory_peak >= 0 ? exact.memory_peak : m->peak.memory);
	raise_to(&m->peak.processes, exact.processes_peak - 1); /* less init */
	if (m->peak.processes > 0)                              /* or else no sample saw any */
		json_set_int(usage, "processes", m->peak.processes);
	if (m->peak.descriptors > 0)
		json_set_int(usage, "descriptors", m->peak.descriptors);
	json_set_int(usage, "file_size", m->peak.file_size);
	json_set_int(usage, "disk", m->peak.disk);
	if (end && (m->exceeded = ended_by(m, end, &exact)))
		json_set_text(run, "limit", m->exceeded);
}

static void
describe(struct json *limits, const char *name, const char *by, int64_t value)
{
	if (value < 0)
		return;

	struct json *limit = json_set_new(limits, name, JSON_OBJECT);
	json_set_text(limit, "by", by);
	json_set_int(limit, "value", value);
}

void
limits_describe(const struct cell *c, struct json *limits)
{
	const struct grant *g = &c->grant;
	unsigned cgroup = c->cgroup.enforced;

	describe(limits, "timeout_ms", "timer", g->timeout_ms);
	if (is_waived(g, WALL_LIMITS))
		return;
	describe(limits, "disk", "sampling", g->disk);
	for (const struct limit *l = g->limits; l < g->limits + g->limit_count; l++) {
		bool summed = (l->resource == RLIMIT_CPU && (g->proc || c->cgroup.fd >= 0)) ||
		    (l->resource == RLIMIT_DATA && g->proc);

		describe(limits, l->name, summed ? "rlimit+sampling" : "rlimit",
		    (int64_t)l->value.rlim_cur - (l->resource == RLIMIT_NPROC)); /* less init */
	}
	describe(limits, "memory", "cgroup", cgroup & CGROUP_MEMORY ? g->memory : -1);
	describe(limits, "cpu_share", "cgroup", cgroup & CGROUP_CPU ? g->cpu_share : -1);
	if ((cgroup & CGROUP_PIDS) &&
	    g->processes <= json_to_int(json_at(limits, "processes.value"), 0))
		describe(limits, "processes", "cgroup", g->processes);
}
