#include "common/perf/streams.h"

#include "common/sys/procfs.h"
#include "common/util/clock.h"

#include <sys/resource.h>

/* For /proc, the output files, and the like. */
#define SPARE_FILES 16
#define FILES_PER_SAMPLER 2
#define SMALLEST_RING ((size_t)8 << 10)
#define THREAD_RING ((size_t)16 << 10)
/* A sampler that a real-time task keeps off its CPUs must not hold up the others. */
#define COLLECT_TIMEOUT_NS (200 * NS_PER_MS)

struct sampled_stream {
	struct pf_stream stream;
	struct sampler *sampler;
};

struct pf_stream *streams_get(const struct streams *streams, int id)
{
	struct sampled_stream *entry = intmap_get(&streams->by_id, (uint32_t)id);

	return entry ? &entry->stream : NULL;
}

static int find_sampler(struct streams *streams, const struct node *node, struct sampler **sampler)
{
	int status = 0;

	*sampler = intmap_get(&streams->samplers, (uint32_t)node->id);
	if (!*sampler)
		status = sampler_new(sampler, &node->cpus, streams->allowed, streams->nodes);
	if (status == 0)
		intmap_put(&streams->samplers, (uint32_t)node->id, *sampler);
	return status;
}

int streams_attach(struct streams *streams, struct pf_where where, const struct node *node)
{
	struct sampled_stream *entry = xcalloc(1, sizeof(*entry));
	int status = find_sampler(streams, node, &entry->sampler);

	if (status == 0)
		status = pf_open(&entry->stream, &streams->source->plan, where, streams->periods,
				 streams->ring_bytes);
	if (status == 0 && (status = pf_map(&entry->stream)))
		pf_close(&entry->stream);
	if (status) {
		free(entry);
		return status;
	}
	sampler_add(entry->sampler, &entry->stream);
	intmap_put(&streams->by_id, (uint32_t)MAX(where.cpu, where.tid), entry);
	return 0;
}

int streams_reattach(struct streams *streams, int cpu, const struct node *node)
{
	const int status = streams_attach(streams, (struct pf_where){ cpu, -1 }, node);

	if (status == 0)
		sampler_put(intmap_get(&streams->samplers, (uint32_t)node->id),
			    &(struct event){ .type = EVENT_LOST, .time = clock_now(), .cpu = cpu });
	return status;
}

static void entry_free(void *object)
{
	struct sampled_stream *entry = object;

	if (!entry)
		return;
	sampler_remove(entry->sampler, &entry->stream);
	pf_close(&entry->stream);
	free(entry);
}

void streams_detach(struct streams *streams, int id)
{
	entry_free(intmap_remove(&streams->by_id, (uint32_t)id));
}

static size_t smallest_ring(const struct streams *streams)
{
	size_t bytes = SMALLEST_RING;

	while (bytes <
	       5 * (size_t)streams->source->plan.events[MEASURE_MEMORY].attr.sample_stack_user)
		bytes *= 2;
	return bytes;
}

static int make_room_for_files(const struct streams *streams, const struct topology *topology,
			       struct error *error)
{
	const struct event_plan *source = &streams->source->plan.events[MEASURE_MEMORY];
	const int cpus = topology_cpu_count(topology);
	const rlim_t events =
		(rlim_t)__builtin_popcount(streams->source->plan.origin.abilities &
					   (CAN_SAMPLE | CAN_COUNT_ANY | CAN_ADD_TICKS));
	rlim_t needed = SPARE_FILES + FILES_PER_SAMPLER * topology->nodes.count;
	struct rlimit limit = { 0 };

	needed += streams->source->attachment == ATTACH_THREADS
			  ? 1U + source->twinned
			  : (rlim_t)cpus * (events + 1 + (source->leader || source->twinned));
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

static int attach_all(struct streams *streams, const struct topology *topology)
{
	int status = 0;

	vec_each(node, &topology->nodes) {
		idset_each(cpu, &node->cpus) {
			if (streams->source->attachment == ATTACH_THREADS) {
				/* Only to learn whether a ring fits. */
				status = streams_attach(streams, (struct pf_where){ -1, gettid() },
							node);
				streams_detach(streams, gettid());
				return status;
			}
			status = streams_attach(streams, (struct pf_where){ cpu, -1 }, node);
			/* ENODEV is a CPU that has just gone offline. */
			if (status && status != -ENODEV)
				return status;
		}
	}
	return 0;
}

static int explain_locked_memory(const struct streams *streams, const struct topology *topology,
				 struct error *error)
{
	const size_t rings = streams->source->attachment == ATTACH_THREADS
				     ? 1
				     : (size_t)topology_cpu_count(topology);
	const size_t needed = rings * (smallest_ring(streams) + page_bytes()) >> 10;
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	return error_set(
		error, EPERM,
		"The sample rings need %zu KiB of locked memory; the limit (RLIMIT_MEMLOCK) is "
		"%llu KiB and kernel.perf_event_mlock_kb is %lld. Raise it with 'ulimit -l %zu'.",
		needed, (unsigned long long)limit.rlim_cur >> 10,
		procfs_kernel_setting("", "perf_event_mlock_kb", 0), needed);
}

int streams_open(struct streams *streams, const struct topology *topology, struct error *error)
{
	int status;

	if (streams->source->attachment == ATTACH_NOTHING)
		return 0;
	status = make_room_for_files(streams, topology, error);
	if (status)
		return status;
	streams->nodes = topology->nodes.count;
	if (streams->source->attachment == ATTACH_THREADS)
		streams->ring_bytes = MAX(THREAD_RING, 2 * smallest_ring(streams));
	while ((status = attach_all(streams, topology)) == -EPERM &&
	       streams->ring_bytes > smallest_ring(streams)) {
		intmap_clear(&streams->by_id, entry_free);
		streams->ring_bytes /= 2;
	}
	if (status == -EPERM)
		return explain_locked_memory(streams, topology, error);
	if (status)
		return error_set(error, -status, "Cannot sample every CPU. %s.", strerror(-status));
	return 0;
}

void streams_close(struct streams *streams)
{
	struct sampler *sampler;

	intmap_clear(&streams->by_id, entry_free);
	intmap_each(sampler, &streams->samplers)
		sampler_free(sampler);
	intmap_clear(&streams->samplers, NULL);
}

void streams_collect(struct streams *streams, struct sequence *events)
{
	const uint64_t deadline = clock_now() + COLLECT_TIMEOUT_NS;
	struct sampler *sampler;

	events->events.count = 0;
	intmap_each(sampler, &streams->samplers)
		sampler_request(sampler);
	intmap_each(sampler, &streams->samplers)
		sequence_add(events, sampler_collect(sampler, deadline));
}
