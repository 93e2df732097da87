/*
 * bench-decode mixed|memory: how many samples one core parses, decodes from the IBS registers and
 * folds into snapshots in a second of its own time. The records are those of a kernel before 6.1,
 * which decodes nothing. Prints the median, least and most of the intervals, in millions.
 */
#include "common/model/model.h"
#include "common/perf/ibs.h"
#include "common/util/clock.h"
#include "test/bench/ibs_records.h"

#include <err.h>
#include <time.h>

/* Two seconds of a large machine's whole budget. */
#define SAMPLES 100000
#define INTERVALS 41
#define CPUS 64
#define PROCESSES 8
#define FIRST_PID 1000
/* Of each process. Any of its threads takes any stack to any page. */
#define THREADS 4
#define STACKS 512
#define PAGES 2048
#define AREAS 32

#define AREA_BYTES (UINT64_C(4096) * PAGES / AREAS)

struct records {
	VEC(uint64_t) words;
	uint64_t draws, memory;
};

static void add_sample(struct records *records, bool mixed)
{
	uint64_t *draws = &records->draws;
	const uint64_t thread = draw(draws, (uint64_t)PROCESSES * THREADS);
	const uint64_t cpu = thread * 2, page = draw(draws, PAGES), node = page % 2,
		       stack = draw(draws, STACKS);
	/* An instruction keeps to one area. */
	const uint64_t offset =
		stack % AREAS * AREA_BYTES + page * 4096 % AREA_BYTES + draw(draws, 512) * 8;
	const struct op_registers op = draw_op(draws, mixed, node != cpu / (CPUS / 2));
	const struct op_sample sample = { FIRST_PID + thread / THREADS * THREADS,
					  FIRST_PID + thread,
					  cpu,
					  *draws,
					  stack,
					  offset,
					  node,
					  op };

	vec_reserve(&records->words, records->words.count + MOST_RECORD_WORDS);
	records->words.count += write_record(records->words.items + records->words.count, &sample);
	records->memory += op.data3 != 0;
}

static void map(struct model *model, int pid, uint64_t start, uint64_t size)
{
	model_take(model, &(struct event){ .type = EVENT_MAP,
					   .pid = pid,
					   .mapping = { start, start + size, .name = "",
							.executable = start == CODE } });
}

static struct model *start_model(void)
{
	const struct origin origin = { .source = "ibs", .abilities = CAN_SAMPLE | CAN_TELL_LEVEL };
	struct topology topology = { .distances = xcalloc(4, sizeof(int)) };
	struct model *model;

	for (int node = 0; node < 2; node++) {
		vec_add(&topology.nodes, (struct node){ .id = node, .socket = node });
		for (int cpu = 0; cpu < CPUS / 2; cpu++)
			idset_add(&vec_last(&topology.nodes)->cpus, node * CPUS / 2 + cpu);
	}
	model = model_new(&topology, &origin);
	topology_free(&topology);
	for (int pid = FIRST_PID; pid < FIRST_PID + PROCESSES * THREADS; pid += THREADS) {
		map(model, pid, CODE, CODE_BYTES);
		for (uint64_t area = 0; area < AREAS; area++)
			map(model, pid, DATA + area * AREA_BYTES, AREA_BYTES);
	}
	return model;
}

static double thread_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / NS_PER_S;
}

static void fold_interval(struct model *model, const struct record_format *format,
			  const struct records *records)
{
	struct snapshot *snapshot;
	struct event event;

	for (size_t at = 0; at < records->words.count;) {
		const struct perf_event_header *record = (void *)&records->words.items[at];

		if (record_parse(format, record, &event) != 1)
			errx(1, "a record was refused");
		event.sample.node = (int16_t)(event.sample.phys >> NODE_SHIFT);
		model_take(model, &event);
		at += record->size / 8;
	}
	snapshot = model_close(model, &(struct interval_end){ 2 * NS_PER_S });
	if (snapshot->counts.total != SAMPLES || snapshot->counts.memory != records->memory)
		errx(1, "samples went missing");
	snapshot_release(snapshot);
}

static int compare_rates(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

int main(int argc, char **argv)
{
	const struct perf_event_attr attr = ibs_attr();
	const struct record_format format = { &attr, MEASURE_MEMORY, { ibs_read_op } };
	struct records records = { 0 };
	double rates[INTERVALS];
	struct model *model;

	if (argc != 2 || (strcmp(argv[1], "mixed") != 0 && strcmp(argv[1], "memory") != 0))
		errx(1, "usage: bench-decode mixed|memory");
	alloc_tune();
	for (int i = 0; i < SAMPLES; i++)
		add_sample(&records, strcmp(argv[1], "mixed") == 0);
	model = start_model();
	for (int i = 0; i < INTERVALS; i++) {
		const double start = thread_seconds();

		fold_interval(model, &format, &records);
		rates[i] = SAMPLES / (thread_seconds() - start) / 1e6;
	}
	qsort(rates, INTERVALS, sizeof(*rates), compare_rates);
	printf("%.1f %.1f %.1f\n", rates[INTERVALS / 2], rates[0], rates[INTERVALS - 1]);
	model_free(model);
	vec_free(&records.words);
	return 0;
}
