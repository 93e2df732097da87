/*
 * bench-scale CPUS NODES THREADS SAMPLES_PER_S INTERVALS: a machine that is not there. One thread
 * stands in for the kernel and fills a ring for each CPU; the real samplers drain them, a collector
 * folds their events, and the main thread builds the tables of the home screen from each snapshot,
 * and every view from the last. The stages that read /proc are left out, since these processes have
 * none.
 *
 * Prints one line of KEY=VALUE. It fails unless every sample that went into a ring is in the views.
 */
#include "common/advice/advise.h"
#include "common/collect/budget.h"
#include "common/collect/cadence.h"
#include "common/model/model.h"
#include "common/perf/ibs.h"
#include "common/perf/streams.h"
#include "common/sys/affinity.h"
#include "common/table/table.h"
#include "common/util/clock.h"
#include "common/views/views.h"
#include "test/bench/ibs_records.h"

#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#define INTERVAL_NS (2 * NS_PER_S)
#define FIRST_PID 1000
/* Of each process. Any of its threads takes any stack, and an instruction keeps to one area. */
#define THREADS 100
#define STACKS 512
#define AREAS 8
#define AREA_BYTES (UINT64_C(64) << 20)
/* Each ring is written this often, and every thread runs once in each interval. */
#define WRITE_EVERY_NS (8 * NS_PER_MS)
#define TURNS 8

struct giant {
	uint64_t cpus, nodes, threads, rate, intervals;
	struct topology topology;
	struct pf_stream *streams;
	struct streams collected;
	struct model *model;

	uint64_t start, draws, written, memory, lost, kernel_ns;
	bool kernel_done;

	int snapshots[2]; /* A pipe of pointers. */
	uint64_t slowest_snapshot_ns;
};

/* A process keeps to one node, and has a quarter of its pages on the next. */
static size_t next_record(struct giant *giant, uint64_t cpu, uint64_t time, uint64_t *words)
{
	const uint64_t each = giant->threads / giant->cpus + 1,
		       node = cpu * giant->nodes / giant->cpus;
	const uint64_t first = cpu * giant->threads / giant->cpus,
		       end = (cpu + 1) * giant->threads / giant->cpus;
	const uint64_t thread = first + (time - giant->start) * each / INTERVAL_NS % (end - first);
	const uint64_t stack = draw(&giant->draws, STACKS),
		       offset = draw(&giant->draws, AREA_BYTES) & ~UINT64_C(7);
	const bool remote = offset < AREA_BYTES / 4;
	const struct op_sample sample = { FIRST_PID + thread / THREADS * THREADS,
					  FIRST_PID + thread,
					  cpu,
					  time,
					  stack,
					  stack % AREAS * AREA_BYTES + offset,
					  (node + remote) % giant->nodes,
					  draw_op(&giant->draws, true, remote) };

	return write_record(words, &sample);
}

/* As the kernel does: what does not fit is lost, and each quarter of a ring wakes its reader. */
static void write_samples(struct giant *giant, uint64_t cpu, uint64_t time, uint64_t count)
{
	const struct ring *ring = &giant->streams[cpu].ring;
	const uint64_t before = ring->control->data_head,
		       tail = __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);
	uint64_t head = before, words[MOST_RECORD_WORDS];

	while (count--) {
		const size_t size = 8 * next_record(giant, cpu, time, words),
			     at = head & (ring->size - 1), part = MIN(size, ring->size - at);

		if (head + size - tail > ring->size) {
			giant->lost++;
			continue;
		}
		memcpy((char *)ring->data + at, words, part);
		memcpy((char *)ring->data, (char *)words + part, size - part);
		head += size;
		giant->written++;
		giant->memory += words[size / 8 - 7] != 0;
	}
	__atomic_store_n(&ring->control->data_head, head, __ATOMIC_RELEASE);
	if (head / (ring->size / 4) != before / (ring->size / 4))
		eventfd_write(giant->streams[cpu].sideband.fd, 1);
}

static void sleep_until(uint64_t time)
{
	const struct timespec until = ns_timespec(time);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static void *be_kernel(void *context)
{
	struct giant *giant = context;
	const uint64_t passes = giant->intervals * INTERVAL_NS / WRITE_EVERY_NS,
		       all = giant->rate * WRITE_EVERY_NS / NS_PER_S;

	for (uint64_t pass = 0; pass < passes; pass++) {
		for (uint64_t turn = 0; turn < TURNS; turn++) {
			const uint64_t time = giant->start + pass * WRITE_EVERY_NS +
					      turn * WRITE_EVERY_NS / TURNS;

			sleep_until(time);
			for (uint64_t cpu = turn; cpu < giant->cpus; cpu += TURNS)
				write_samples(giant, cpu, time,
					      (cpu + 1) * all / giant->cpus -
						      cpu * all / giant->cpus);
		}
	}
	giant->kernel_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
	__atomic_store_n(&giant->kernel_done, true, __ATOMIC_RELEASE);
	return NULL;
}

static size_t fold_round(struct giant *giant, struct sequence *events)
{
	streams_collect(&giant->collected, events);
	sequence_order(events);
	vec_each(event, &events->events) {
		(*event)->sample.node = (int16_t)((*event)->sample.phys >> NODE_SHIFT);
		model_take(giant->model, *event);
	}
	return events->events.count;
}

static void *collect(void *context)
{
	struct giant *giant = context;
	struct sequence events = { 0 };
	struct cadence cadence = { .scale = 1 };

	for (uint64_t interval = 1; interval <= giant->intervals; interval++) {
		const bool last = interval == giant->intervals;
		struct snapshot *snapshot;
		uint64_t start;

		for (bool over = false; !over;) {
			over = last ? __atomic_load_n(&giant->kernel_done, __ATOMIC_ACQUIRE)
				    : clock_now() >= giant->start + interval * INTERVAL_NS;
			if (!over) {
				const uint64_t rest = cadence_after_round(
					&cadence,
					&(struct round_report){ fold_round(giant, &events) },
					clock_now());

				sleep_until(MIN(clock_now() + rest,
						giant->start + interval * INTERVAL_NS));
			}
		}
		while (fold_round(giant, &events) && last)
			continue;
		start = clock_now();
		snapshot = model_close(giant->model, &(struct interval_end){ INTERVAL_NS });
		giant->slowest_snapshot_ns = MAX(giant->slowest_snapshot_ns, clock_now() - start);
		if (write(giant->snapshots[1], &snapshot, sizeof(snapshot)) < 0)
			err(1, "write");
	}
	vec_free(&events.events);
	return NULL;
}

static void build_machine(struct giant *giant, const struct idset *allowed)
{
	const size_t ring_bytes =
		budget_ring_bytes(&(struct budget){ 1, .cpus = (int)giant->cpus });

	giant->topology.distances = xcalloc(giant->nodes * giant->nodes, sizeof(int));
	giant->streams = xcalloc(giant->cpus, sizeof(*giant->streams));
	for (uint64_t node = 0; node < giant->nodes; node++) {
		struct sampler *sampler;

		vec_add(&giant->topology.nodes,
			(struct node){ .id = (int)node, .socket = (int)node / 4 });
		if (sampler_new(&sampler, allowed, allowed, giant->nodes))
			errx(1, "cannot start a sampler");
		intmap_put(&giant->collected.samplers, node, sampler);
	}
	for (uint64_t cpu = 0; cpu < giant->cpus; cpu++) {
		struct pf_stream *stream = &giant->streams[cpu];
		const uint64_t node = cpu * giant->nodes / giant->cpus;

		*stream =
			(struct pf_stream){ .where = { (int)cpu, -1 },
					    .sideband.fd = eventfd(0, 0),
					    .raw = { ibs_read_op },
					    .ring = { xcalloc(1, 4096),
						      memset(xcalloc(1, ring_bytes), 1, ring_bytes),
						      ring_bytes } };
		stream->events[MEASURE_MEMORY] =
			(struct pf_event){ .id = RECORD_ID, .attr = ibs_attr() };
		if (stream->sideband.fd < 0)
			err(1, "eventfd");
		idset_add(&giant->topology.nodes.items[node].cpus, (int)cpu);
		sampler_add(intmap_get(&giant->collected.samplers, node), stream);
	}
}

static void start_processes(struct giant *giant)
{
	giant->model = model_new(
		&giant->topology,
		&(struct origin){ .source = "ibs", .abilities = CAN_SAMPLE | CAN_TELL_LEVEL });
	for (int tid = FIRST_PID; tid < FIRST_PID + (int)giant->threads; tid++) {
		struct event event = { .type = EVENT_NAME,
				       .pid = tid / THREADS * THREADS,
				       .tid = tid,
				       .name = "worker" };

		model_take(giant->model, &event);
		event.type = EVENT_MAP;
		for (uint64_t area = 0; tid == event.pid && area <= AREAS; area++) {
			const uint64_t start = area == AREAS ? CODE : DATA + area * AREA_BYTES;

			event.mapping = (struct mapping){ start, start + AREA_BYTES, .name = "",
							  .executable = start == CODE };
			model_take(giant->model, &event);
		}
	}
}

/* Returns the time that it took. */
static uint64_t build_view(const struct snapshot *snapshot, const struct view *view, bool unasked)
{
	const struct view *const whole[] = { &view_processes, &view_threads, &view_areas,
					     &view_functions, &view_nodes,   &view_matrix };
	const uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
	uint64_t samples = 0;
	struct advice advice = { 0 };
	struct table table;

	if (view->needs.advice)
		advise(&advice, snapshot, NULL,
		       &(struct advice_scope){ .most_examined = unasked ? 3 : 32 });
	table_build(&table, snapshot, &(struct query){ .view = view },
		    &(struct view_inputs){ .advice = &advice });
	vec_each(row, &table.all)
		samples += row->tally.samples;
	for (size_t i = 0; i < ARRAY_SIZE(whole); i++)
		if (view == whole[i] && samples != snapshot->counts.memory)
			errx(1, "the view %s has lost samples", view->name);
	table_free(&table);
	advice_free(&advice);
	return clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
}

static void run(struct giant *giant)
{
	struct sample_counts counts = { 0 };
	struct snapshot *shown = NULL, *snapshot;
	const uint64_t before = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	uint64_t wall_ns, slowest_view_ns = 0;
	pthread_t kernel, collector;
	struct rusage usage;

	giant->start = clock_now();
	if (pipe(giant->snapshots) || pthread_create(&kernel, NULL, be_kernel, giant) ||
	    pthread_create(&collector, NULL, collect, giant))
		errx(1, "cannot start");
	/* As on the screen, each snapshot is held until the next has come. */
	for (uint64_t i = 0;
	     i < giant->intervals && read(giant->snapshots[0], &snapshot, sizeof(snapshot)) > 0;
	     i++) {
		snapshot_release(shown);
		shown = snapshot;
		counts.total += shown->counts.total;
		counts.memory += shown->counts.memory;
		build_view(shown, &view_processes, false);
		build_view(shown, &view_nodes, false);
		build_view(shown, &view_advice, true);
	}
	pthread_join(kernel, NULL);
	pthread_join(collector, NULL);
	if (!shown || counts.total != giant->written || counts.memory != giant->memory)
		errx(1, "samples went missing");
	wall_ns = clock_now() - giant->start;
	for (const struct view *const *view = view_list(); *view; view++) {
		const uint64_t took = build_view(shown, *view, false);

		slowest_view_ns = MAX(took, slowest_view_ns);
	}
	getrusage(RUSAGE_SELF, &usage);
	printf("samples=%" PRIu64 " lost=%" PRIu64
	       " threads=%zu wall_s=%.2f cpu_s=%.2f snapshot_ms=%.1f view_ms=%.1f rss_mib=%.1f\n",
	       counts.total, giant->lost, shown->threads.count, (double)wall_ns / NS_PER_S,
	       (double)(clock_read(CLOCK_PROCESS_CPUTIME_ID) - before - giant->kernel_ns) /
		       NS_PER_S,
	       (double)giant->slowest_snapshot_ns / NS_PER_MS, (double)slowest_view_ns / NS_PER_MS,
	       (double)usage.ru_maxrss / 1024 -
		       (double)(giant->cpus * (giant->streams->ring.size + 4096)) / (1 << 20));
	snapshot_release(shown);
}

int main(int argc, char **argv)
{
	/* Static, because what it holds lasts until the exit. */
	static struct giant giant;
	static struct idset allowed;
	uint64_t *const sizes[] = { &giant.cpus, &giant.nodes, &giant.threads, &giant.rate,
				    &giant.intervals };

	for (int i = 1; argc == 1 + ARRAY_SIZE(sizes) && i < argc; i++)
		*sizes[i - 1] = strtoull(argv[i], NULL, 10);
	if (!giant.nodes || giant.cpus < giant.nodes || giant.threads < giant.cpus)
		errx(1, "usage: bench-scale CPUS NODES THREADS SAMPLES_PER_S INTERVALS");
	alloc_tune();
	affinity_get(0, &allowed);
	build_machine(&giant, &allowed);
	start_processes(&giant);
	run(&giant);
	streams_close(&giant.collected);
	return 0;
}
