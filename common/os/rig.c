#include "common/os/rig.h"

#include "common/util/clock.h"
#include "common/util/file.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

/* For /proc, the output files, and the like. */
#define SPARE_FILES 16
#define FILES_PER_SAMPLER 2
#define SMALLEST_RING ((size_t)8 << 10)
#define THREAD_RING ((size_t)16 << 10)
/* A sampler that a real-time task keeps off its CPUs must not hold up the others. */
#define COLLECT_PATIENCE_NS (200 * NS_PER_MS)

struct tap {
	struct pf_stream stream;
	struct sampler *sampler;
};

struct pf_stream *rig_stream(const struct rig *rig, int id)
{
	struct tap *tap = intmap_get(&rig->streams, (uint32_t)id);

	return tap ? &tap->stream : NULL;
}

static int find_sampler(struct rig *rig, const struct node *node, struct sampler **sampler)
{
	int status = 0;

	*sampler = intmap_get(&rig->samplers, (uint32_t)node->id);
	if (!*sampler)
		status = sampler_new(sampler, &node->cpus, rig->allowed, rig->nodes);
	if (status == 0)
		intmap_put(&rig->samplers, (uint32_t)node->id, *sampler);
	return status;
}

int rig_attach(struct rig *rig, struct pf_where where, const struct node *node)
{
	struct tap *tap = xcalloc(1, sizeof(*tap));
	int status = find_sampler(rig, node, &tap->sampler);

	if (status == 0)
		status = pf_open(&tap->stream, &rig->source->plan, where, rig->periods,
				 rig->ring_bytes);
	if (status == 0 && (status = pf_map(&tap->stream)))
		pf_close(&tap->stream);
	if (status) {
		free(tap);
		return status;
	}
	sampler_add(tap->sampler, &tap->stream);
	intmap_put(&rig->streams, (uint32_t)MAX(where.cpu, where.tid), tap);
	return 0;
}

int rig_reattach(struct rig *rig, int cpu, const struct node *node)
{
	const int status = rig_attach(rig, (struct pf_where){ cpu, -1 }, node);

	if (status == 0)
		sampler_put(intmap_get(&rig->samplers, (uint32_t)node->id),
			    &(struct event){ .type = EVENT_LOST, .time = clock_now(), .cpu = cpu });
	return status;
}

static void tap_free(void *object)
{
	struct tap *tap = object;

	if (!tap)
		return;
	sampler_remove(tap->sampler, &tap->stream);
	pf_close(&tap->stream);
	free(tap);
}

void rig_detach(struct rig *rig, int id)
{
	tap_free(intmap_remove(&rig->streams, (uint32_t)id));
}

static size_t smallest_ring(const struct rig *rig)
{
	size_t bytes = SMALLEST_RING;

	while (bytes < 5 * (size_t)rig->source->plan.events[MEASURE_MEMORY].attr.sample_stack_user)
		bytes *= 2;
	return bytes;
}

static int make_room_for_files(const struct rig *rig, const struct topology *topology,
			       struct error *error)
{
	const int cpus = topology_cpu_count(topology);
	const rlim_t events = (rlim_t)__builtin_popcount(rig->source->plan.origin.abilities &
							 (CAN_SAMPLE | CAN_COUNT_ANY));
	rlim_t needed = SPARE_FILES + FILES_PER_SAMPLER * topology->nodes.count;
	struct rlimit limit = { 0 };

	needed += rig->source->per_thread
			  ? 1
			  : (rlim_t)cpus * (events + 1 +
					    !!rig->source->plan.events[MEASURE_MEMORY].leader);
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	if (limit.rlim_max < needed)
		return error_set(error, EMFILE,
				 "Sampling %d CPUs needs %llu open files, and the hard limit "
				 "(RLIMIT_NOFILE) is %llu. Raise it with 'ulimit -n %llu'.",
				 cpus, (unsigned long long)needed,
				 (unsigned long long)limit.rlim_max, (unsigned long long)needed);
	return 0;
}

static int attach_all(struct rig *rig, const struct topology *topology)
{
	int status = 0;

	vec_each(node, &topology->nodes) {
		idset_each(cpu, &node->cpus) {
			if (rig->source->per_thread) {
				/* Only to learn whether a ring fits. */
				status = rig_attach(rig, (struct pf_where){ -1, gettid() }, node);
				rig_detach(rig, gettid());
				return status;
			}
			status = rig_attach(rig, (struct pf_where){ cpu, -1 }, node);
			/* ENODEV is a CPU that has just gone offline. */
			if (status && status != -ENODEV)
				return status;
		}
	}
	return 0;
}

static int explain_locked_memory(const struct rig *rig, const struct topology *topology,
				 struct error *error)
{
	const size_t rings = rig->source->per_thread ? 1 : (size_t)topology_cpu_count(topology);
	const size_t needed = rings * (smallest_ring(rig) + (size_t)sysconf(_SC_PAGESIZE)) >> 10;
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	return error_set(
		error, EPERM,
		"The sample rings need %zu KiB of locked memory; the limit (RLIMIT_MEMLOCK) is "
		"%llu KiB and kernel.perf_event_mlock_kb is %lld. Raise it with 'ulimit -l %zu'.",
		needed, (unsigned long long)limit.rlim_cur >> 10,
		file_number(0, "/proc/sys/kernel/perf_event_mlock_kb"), needed);
}

int rig_open(struct rig *rig, const struct topology *topology, struct error *error)
{
	int status = make_room_for_files(rig, topology, error);

	if (status)
		return status;
	rig->nodes = topology->nodes.count;
	if (rig->source->per_thread)
		rig->ring_bytes = MAX(THREAD_RING, 2 * smallest_ring(rig));
	while ((status = attach_all(rig, topology)) == -EPERM &&
	       rig->ring_bytes > smallest_ring(rig)) {
		intmap_clear(&rig->streams, tap_free);
		rig->ring_bytes /= 2;
	}
	if (status == -EPERM)
		return explain_locked_memory(rig, topology, error);
	if (status)
		return error_set(error, -status, "Cannot sample every CPU. %s.", strerror(-status));
	return 0;
}

void rig_close(struct rig *rig)
{
	struct sampler *sampler;

	intmap_clear(&rig->streams, tap_free);
	intmap_each(sampler, &rig->samplers)
		sampler_free(sampler);
	intmap_clear(&rig->samplers, NULL);
}

void rig_collect(struct rig *rig, struct sequence *events)
{
	const uint64_t deadline = clock_now() + COLLECT_PATIENCE_NS;
	struct sampler *sampler;

	events->events.count = 0;
	intmap_each(sampler, &rig->samplers)
		sampler_request(sampler);
	intmap_each(sampler, &rig->samplers)
		sequence_add(events, sampler_collect(sampler, deadline));
	sequence_order(events);
}
