/*
 * usage: tool-ibs-compare SAMPLES [flags-only]
 *
 * Samples this CPU with ibs_op, and compares our reading of the raw registers with the kernel's.
 * Prints a JSON object that counts the samples, those that differ, and each case that was met.
 * "flags-only" is for Linux 6.1 to 6.5, which describe most levels by their flags alone.
 */
#include "common/perf/datasrc.h"
#include "common/perf/ibs.h"
#include "common/perf/ring.h"
#include "common/sys/pmu.h"

#include <err.h>
#include <inttypes.h>
#include <json.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PERIOD 65536
#define RING_PAGES 256
#define MOST_SHOWN 10

/* lvl_num, remote and hops */
#define LEVEL_NUMBERS (UINT64_C(0x1f) << 33 | UINT64_C(7) << 43)

/* With the fields that open_ring() asks for. The size of the raw part depends on the CPU. */
struct record {
	struct perf_event_header header;
	uint64_t addr;
	uint32_t raw_size, caps;
	uint64_t control, rip, data, data2, data3;
};

struct record_end {
	uint64_t weight, data_src, phys;
};

struct comparison {
	unsigned int quirks;
	bool flags_only;
	long wanted, samples, differing, blank;
	struct json_object *cases;
};

static unsigned int bits(uint64_t word, int first, int count)
{
	return word >> first & ((1U << count) - 1);
}

static __attribute__((format(printf, 2, 3))) void meet(struct comparison *comparison,
						       const char *format, ...)
{
	struct json_object *count;
	char name[64];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(name, sizeof(name), format, arguments);
	va_end(arguments);
	if (json_object_object_get_ex(comparison->cases, name, &count))
		json_object_int_inc(count, 1);
	else
		json_object_object_add(comparison->cases, name, json_object_new_int(1));
}

/* From the registers and the kernel's word, so that our decoder cannot vouch for itself. */
static void note_cases(struct comparison *comparison, const struct record *record, uint64_t word)
{
	const uint64_t data2 = record->data2, data3 = record->data3;
	const bool load = bits(data3, 0, 1), uncached = bits(data3, 14, 1);
	const unsigned int source = bits(data2, 6, 2) << 3 | bits(data2, 0, 3);

	meet(comparison, "op %x", bits(word, 0, 5));
	if (!bits(data3, 0, 2))
		return;
	meet(comparison, "%s %x/%x/%u/%u", load ? "load" : "store", bits(word, 5, 14),
	     bits(word, 33, 4), bits(word, 37, 1), bits(word, 43, 3));
	meet(comparison, "snoop %x", bits(word, 19, 5));
	meet(comparison, "lock %x", bits(word, 24, 2));
	meet(comparison, "tlb %x", bits(word, 26, 7));
	meet(comparison, "valid %u", bits(data3, 17, 2));
	if (!load || !bits(data3, 7, 1))
		return;
	if (uncached && source == 7)
		meet(comparison, "uncached I/O");
	if (!uncached)
		meet(comparison, "erratum L2Miss=%u SwPf=%u NoMab=%u", bits(data3, 20, 1),
		     bits(data3, 21, 1), bits(data3, 16, 1));
	if (!uncached && bits(data3, 20, 1))
		meet(comparison, "source %u/%u", source, bits(data2, 4, 1));
}

static bool mean_the_same(uint64_t ours, uint64_t theirs)
{
	struct sample a = { .data_src = ours }, b = { .data_src = theirs };

	datasrc_decode(&a);
	datasrc_decode(&b);
	return a.op == b.op && a.level == b.level && a.flags == b.flags;
}

static bool agree(const struct comparison *comparison, const struct record *record,
		  const struct record_end *end, const struct ibs_op *op)
{
	const bool memory = bits(record->data3, 0, 2);
	/* Without a physical address from the hardware, the kernel translates the linear one. */
	const bool translated = memory && !bits(record->data3, 18, 1);
	uint64_t ignored = 0;

	if (comparison->flags_only)
		ignored = LEVEL_NUMBERS |
			  (end->data_src & PERF_MEM_S(LVL, IO) ? PERF_MEM_S(LVL, HIT) : 0);
	return !((op->data_src ^ end->data_src) & ~ignored) &&
	       mean_the_same(op->data_src, end->data_src) && op->addr == record->addr &&
	       op->weight == end->weight && op->phys == (translated ? 0 : end->phys) &&
	       op->prefetch == (memory && bits(record->data3, 21, 1));
}

static void show(const struct record *record, const struct record_end *end, const struct ibs_op *op)
{
	warnx("IbsOpData2 %#" PRIx64 ", IbsOpData3 %#" PRIx64 ", ours/theirs: data_src %#" PRIx64
	      "/%#" PRIx64 ", addr %#" PRIx64 "/%#" PRIx64 ", phys %#" PRIx64 "/%#" PRIx64
	      ", weight %" PRIu32 "/%" PRIu64,
	      record->data2, record->data3, op->data_src, end->data_src, op->addr, record->addr,
	      op->phys, end->phys, op->weight, end->weight);
}

static bool compare(void *context, const struct perf_event_header *header)
{
	struct comparison *comparison = context;
	const struct record *record = (const void *)header;
	const struct record_end *end;
	struct ibs_op op;

	if (header->type != PERF_RECORD_SAMPLE)
		return true;
	end = (const void *)((const char *)&record->caps + record->raw_size);
	if (!ibs_decode_op(comparison->quirks, &record->caps, record->raw_size, &op))
		errx(EXIT_FAILURE, "%" PRIu32 " raw bytes are too few", record->raw_size);
	if (bits(end->data_src, 0, 5) == PERF_MEM_OP_NA && !record->addr && !end->weight &&
	    !end->phys)
		comparison->blank++;
	if (!agree(comparison, record, end, &op) && comparison->differing++ < MOST_SHOWN)
		show(record, end, &op);
	note_cases(comparison, record, end->data_src);
	return ++comparison->samples < comparison->wanted;
}

static struct ring open_ring(void)
{
	const size_t page = sysconf(_SC_PAGESIZE);
	const int cpu = sched_getcpu();
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = pmu_type(&(struct pmu){ .root = "", .name = "ibs_op" }),
		.sample_period = PERIOD,
		.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_RAW | PERF_SAMPLE_WEIGHT |
			       PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR,
	};
	cpu_set_t here;
	char *map;
	int fd;

	CPU_ZERO(&here);
	CPU_SET(cpu, &here);
	if (sched_setaffinity(0, sizeof(here), &here))
		err(EXIT_FAILURE, "sched_setaffinity");
	fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0);
	if (fd < 0)
		err(EXIT_FAILURE, "ibs_op");
	map = mmap(NULL, (1 + RING_PAGES) * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (map == MAP_FAILED)
		err(EXIT_FAILURE, "mmap");
	return (struct ring){ (void *)map, map + page, RING_PAGES * page };
}

int main(int argc, char **argv)
{
	static struct ring_scratch scratch;
	const struct cpu_id cpu = cpu_identify("");
	struct comparison comparison = {
		.quirks = ibs_quirks(&cpu),
		.flags_only = argc == 3 && !strcmp(argv[2], "flags-only"),
		.wanted = argc > 1 ? strtol(argv[1], NULL, 10) : 0,
		.cases = json_object_new_object(),
	};
	struct ring ring;

	if (comparison.wanted <= 0 || argc != 2 + comparison.flags_only)
		errx(2, "usage: tool-ibs-compare SAMPLES [flags-only]");
	ring = open_ring();
	/* Polling is the workload: an idle CPU yields no samples. */
	while (comparison.samples < comparison.wanted)
		ring_drain(&ring, &(struct ring_reader){ compare, &comparison, &scratch });
	printf("{\"samples\":%ld,\"differing\":%ld,\"blank\":%ld,\"cases\":%s}\n",
	       comparison.samples, comparison.differing, comparison.blank,
	       json_object_to_json_string(comparison.cases));
	json_object_put(comparison.cases);
	return 0;
}
