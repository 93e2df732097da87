/*
 * bench-decode mixed|memory: how many samples one core parses, decodes from the IBS registers and
 * folds into snapshots in a second of its own time. The records are those of a kernel before 6.1,
 * which decodes nothing. Prints the median, least and most of the intervals, in millions.
 */
#include "common/model/model.h"
#include "common/os/pfwrapper.h"
#include "common/util/clock.h"
#include "x86/ibs.h"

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

#define CODE UINT64_C(0x400000)
#define CODE_BYTES 0x100000
#define DATA UINT64_C(0x7f0000000000)
#define AREA_BYTES (UINT64_C(4096) * PAGES / AREAS)
#define NODE_SHIFT 36

#define ZEN4_CAPS UINT64_C(0xbff)
#define UNDECODED 0x05080021
/* IbsOpData3, with both addresses valid. */
#define STORE 0x60002
#define L1_LOAD 0x60001
#define L2_LOAD 0x60081
#define FAR_LOAD 0x160081

struct records {
	VEC(uint64_t) words;
	uint64_t draws, memory;
};

struct op_registers {
	uint64_t data2, data3;
};

static uint64_t scramble(uint64_t number)
{
	return hash_mix(hash_mix(0, number), number);
}

static uint64_t draw(struct records *records, uint64_t below)
{
	return scramble(++records->draws) % below;
}

/* The shares of the example in the kernel's perf-amd-ibs.txt: 62% no memory, 0.4% DRAM. */
static struct op_registers draw_op(struct records *records, bool mixed, bool remote)
{
	const uint64_t per_mille = mixed ? draw(records, 1000) : 999;

	if (per_mille < 620)
		return (struct op_registers){ 0 };
	if (per_mille < 950)
		return (struct op_registers){ 0, per_mille < 740 ? STORE : L1_LOAD };
	if (per_mille < 980)
		return (struct op_registers){ 0, L2_LOAD | (12 + draw(records, 8)) << 32 };
	if (per_mille < 996)
		return (struct op_registers){ 1, FAR_LOAD | (40 + draw(records, 40)) << 32 };
	return (struct op_registers){ remote ? 0x13 : 3, FAR_LOAD | (250 + draw(records, 600))
									    << 32 };
}

static void add_words(struct records *records, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		vec_add(&records->words, words[i]);
}

#define ADD(records, ...) \
	add_words(records, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }) / 8)

static void add_sample(struct records *records, bool mixed)
{
	const uint64_t thread = draw(records, (uint64_t)PROCESSES * THREADS);
	const uint64_t pid = FIRST_PID + thread / THREADS * THREADS, tid = FIRST_PID + thread;
	const uint64_t cpu = thread * 2, page = draw(records, PAGES), node = page % 2;
	const uint64_t stack = draw(records, STACKS), depth = 4 + stack % 13;
	const uint64_t ip = CODE + scramble(stack) % CODE_BYTES;
	/* An instruction keeps to one area. */
	const uint64_t offset = stack % AREAS * AREA_BYTES + page * 4096 % AREA_BYTES;
	const struct op_registers op = draw_op(records, mixed, node != cpu / (CPUS / 2));
	const size_t start = records->words.count;
	struct perf_event_header header = { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER };

	ADD(records, 0, 1, ip, pid | tid << 32, records->draws, 0, cpu, 65536);
	ADD(records, depth + 1, PERF_CONTEXT_USER);
	for (uint64_t frame = 0; frame < depth; frame++)
		ADD(records, CODE + scramble(stack << 8 | frame) % CODE_BYTES);
	ADD(records, 68 | ZEN4_CAPS << 32, 0xe1000, ip, 0, op.data2, op.data3,
	    DATA + offset + draw(records, 512) * 8, node << NODE_SHIFT | (offset + 4096), 0);
	ADD(records, 0, UNDECODED, 0);
	header.size = (uint16_t)((records->words.count - start) * 8);
	memcpy(&records->words.items[start], &header, sizeof(header));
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
	const struct event_plan ibs = { .attr.sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_ADDR |
							    PERF_SAMPLE_WEIGHT |
							    PERF_SAMPLE_DATA_SRC |
							    PERF_SAMPLE_PHYS_ADDR };
	const struct perf_event_attr attr = pf_attr(&ibs, (struct pf_where){ 0, -1 }, 65536);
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
