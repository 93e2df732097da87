#include "common/probe/latency.h"

#include "common/probe/cache.h"
#include "common/probe/chase.h"
#include "common/sys/affinity.h"
#include "common/util/clock.h"
#include "common/util/worker.h"

#include <math.h>

#define ROUNDS 5
/*
 * One run can be spoilt whole by something that takes the CPU, so a result is the median of these.
 */
#define RUNS 3
#define FIRST_PAIRS 256
#define LATER_PAIRS 4
#define PAUSE_NS (NS_PER_S / 2)
/* The cache is measured at the start, once more since a start is not typical, and then seldom. */
#define CACHE_SOON_NS NS_PER_S
#define CACHE_EVERY_NS (300 * NS_PER_S)
#define CACHE_EVERY_INTERVALS 150
/* More than any cache, so that its stated size counts. */
#define CACHE_UNLIMITED 0x1p40

struct latency_probe {
	const struct platform *platform;
	struct topology topology;
	struct idset allowed;
	struct chase *chases; /* Beside the nodes. */
	double (*runs)[RUNS]; /* The latest of each pair, or 0. */
	size_t next_pair;
	bool for_ticks;
	double cache_bytes; /* As last measured, or 0. */
	uint64_t cache_due, cache_every_ns;

	struct worker *worker;
	struct mailbox results; /* Of struct event. */
	uint64_t asked_at;
};

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static double median_time(const struct chase *chase, const struct platform *platform)
{
	double times[ROUNDS];

	for (size_t round = 0; round < ROUNDS; round++)
		times[round] = chase_run(chase, platform);
	qsort(times, ROUNDS, sizeof(*times), compare_times);
	return times[ROUNDS / 2];
}

static double steadied(double *runs, const struct chase *chase, const struct platform *platform)
{
	double sorted[RUNS];

	do {
		memmove(runs + 1, runs, (RUNS - 1) * sizeof(*runs));
		runs[0] = median_time(chase, platform);
	} while (runs[RUNS - 1] == 0 && runs[0] > 0);
	memcpy(sorted, runs, sizeof(sorted));
	qsort(sorted, RUNS, sizeof(*sorted), compare_times);
	return sorted[RUNS / 2];
}

/* What can be used varies, so it gives the mean with the last result. One past all that is tried
 * counts double. */
static double measure_cache(struct latency_probe *probe, double miss_ns)
{
	const double before = probe->cache_bytes, now = cache_measure(miss_ns);

	probe->cache_due = clock_now() + (probe->cache_due ? probe->cache_every_ns : CACHE_SOON_NS);
	probe->cache_bytes = now;
	if (isinf(now) && !(before > 0 && isfinite(before)))
		return CACHE_UNLIMITED;
	return before > 0
		       ? sqrt(fmin(before, 2 * CACHE_MOST_TRIED) * fmin(now, 2 * CACHE_MOST_TRIED))
		       : now;
}

/* Returns whether the pair can be measured at all. */
static bool measure(struct latency_probe *probe, size_t from, size_t to)
{
	const struct node *cpu_node = &probe->topology.nodes.items[from];
	const struct node *mem_node = &probe->topology.nodes.items[to];
	struct chase *chase = &probe->chases[to];
	const bool several = topology_sole_memory(&probe->topology) == NO_NODE;
	struct event result = { .type = EVENT_PROBE, .probe = { cpu_node->id, mem_node->id, 0 } };

	if (!node_has_memory(mem_node) || affinity_pin(&cpu_node->cpus, &probe->allowed))
		return false;
	if (chase->pages && several && !chase_is_on(chase, mem_node->id))
		chase_free(chase);
	if (!chase->pages && !chase_build(chase, mem_node->id, several))
		return true;

	result.probe.ns = steadied(probe->runs[from * probe->topology.nodes.count + to], chase,
				   probe->platform);
	if (probe->for_ticks)
		result.probe.bytes_per_ns = chase_stream(chase, probe->platform);
	if (probe->for_ticks && clock_now() >= probe->cache_due)
		result.probe.cache_bytes = measure_cache(probe, result.probe.ns);
	result.time = clock_now();
	mailbox_post(&probe->results, xmemdup(&result, sizeof(result)));
	return true;
}

static void measure_next(void *context, void *job)
{
	struct latency_probe *probe = context;
	const size_t count = probe->topology.nodes.count, pairs = count * count;
	size_t wanted = probe->next_pair < pairs ? FIRST_PAIRS : LATER_PAIRS;

	(void)job;
	for (size_t tried = 0; wanted && tried < pairs; tried++, probe->next_pair++)
		wanted -=
			measure(probe, probe->next_pair / count % count, probe->next_pair % count);
}

static void release(struct latency_probe *probe)
{
	for (size_t i = 0; i < probe->topology.nodes.count; i++)
		chase_free(&probe->chases[i]);
	free(probe->chases);
	free(probe->runs);
	topology_free(&probe->topology);
	idset_free(&probe->allowed);
	mailbox_free(&probe->results, free);
	free(probe);
}

struct latency_probe *latency_start(const struct platform *platform,
				    const struct topology *topology, const struct idset *allowed,
				    bool for_ticks, uint64_t interval_ns)
{
	struct latency_probe *probe = xcalloc(1, sizeof(*probe));

	probe->platform = platform;
	probe->for_ticks = for_ticks;
	probe->cache_every_ns = MAX(CACHE_EVERY_NS, CACHE_EVERY_INTERVALS * interval_ns);
	topology_copy(&probe->topology, topology);
	idset_merge(&probe->allowed, allowed);
	probe->chases = xcalloc(topology->nodes.count, sizeof(*probe->chases));
	probe->runs = xcalloc(topology->nodes.count * topology->nodes.count, sizeof(*probe->runs));
	mailbox_init(&probe->results);
	probe->worker = worker_new("numatop-probe", measure_next, probe, NULL);
	if (!probe->worker) {
		release(probe);
		return NULL;
	}
	worker_post(probe->worker, probe);
	return probe;
}

void latency_stop(struct latency_probe *probe)
{
	if (!probe)
		return;
	worker_free(probe->worker, NULL, NO_DEADLINE);
	release(probe);
}

void latency_harvest(struct latency_probe *probe, const struct sink *sink)
{
	const uint64_t now = clock_now();

	if (!probe)
		return;
	for (struct event *result; (result = mailbox_take(&probe->results, NO_WAIT)); free(result))
		sink_put(sink, result);
	if (now - probe->asked_at >= PAUSE_NS && !worker_has_backlog(probe->worker)) {
		probe->asked_at = now;
		worker_post(probe->worker, probe);
	}
}
