/*
 * Writes a perf.data with known contents to stdout, which has to be a file unless -p is given.
 *
 * usage: tool-perfdata [-p] [-z] [-g] [-l] [-r] [-t] [-w] [-n NODES] SAMPLES
 *   -p  pipe form    -z  compressed    -g  call chains    -l  7 samples were lost
 *   -r  the samples are raw IBS registers, as a kernel before 6.1 gives them
 *   -t  the samples are of second threads, which outlive the first
 *   -w  each process's data is 4 GiB wide, not 64 MiB
 *   -n  so many nodes, up to 64, and not 2
 *
 * Processes 100 to 103, "load0" to "load3", take turns at one sample a millisecond. Of every 8
 * loads of process 100 + N, 4 hit L1, N come from the other node and the rest from its own. Half
 * way through, each maps "/data/second" over "/data/first". As in perf's files, each round has one
 * CPU's records after another's, and the second mappings come a round after the samples that follow
 * them.
 */
#include "common/perfdata/format.h"
#include "common/util/alloc.h"

#include <err.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#define FIRST_PID 100
#define PROCESSES 4
#define CPUS (2 * nodes)
#define LONGEST_ROUND 4096
#define CODE UINT64_C(0x400000)
#define DATA UINT64_C(0x7f0000000000)
#define AREA_BYTES (UINT64_C(64) << 20)
#define NODE_BYTES (UINT64_C(1) << 30)
#define HEADER_WORDS 13
#define STACKS 1024
#define DEPTH 8
#define LOST 7
#define MOST_FEATURES 3
#define IBS_TYPE 11
#define IBS_CNT_CTL (1 << 19)
/* Small and odd, so that records span compressed ones. */
#define PACKED_BYTES 1001

static bool pipe_form, compressed, chains, lossy, raw, threaded;
static VEC(char) out;
static uint64_t data_bytes = AREA_BYTES;
static uint64_t nodes = 2;

static void put_bytes(const void *data, size_t size)
{
	const size_t at = out.count;

	vec_extend(&out, at + size);
	memcpy(out.items + at, data, size);
}

static void put(uint64_t word)
{
	put_bytes(&word, sizeof(word));
}

static void put_half(uint32_t half)
{
	put_bytes(&half, sizeof(half));
}

static void put_text(const char *text)
{
	put_bytes(text, strlen(text));
	put_bytes((char[8]){ 0 }, 8 - strlen(text) % 8);
}

static void put_string(const char *text)
{
	put_half((uint32_t)roundup(strlen(text) + 1, 8));
	put_text(text);
}

static size_t open_record(uint32_t type, uint16_t misc)
{
	put(type | (uint64_t)misc << 32);
	return out.count - 8;
}

static void close_record(size_t start)
{
	const uint16_t size = (uint16_t)(out.count - start);

	memcpy(out.items + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
}

static void put_task(uint32_t pid)
{
	put_half(pid);
	put_half(pid);
}

static void close_with_trailer(size_t start, uint32_t pid, uint64_t time)
{
	put_task(pid);
	put(time);
	put(0);
	close_record(start);
}

static void flush(void)
{
	if (fwrite(out.items, 1, out.count, stdout) != out.count)
		err(1, "stdout");
	out.count = 0;
}

static void flush_records(void)
{
	AUTO_FREE char *packed = NULL;
	size_t size = ZSTD_compressBound(out.count);

	if (compressed) {
		packed = xcalloc(size, 1);
		size = ZSTD_compress(packed, size, out.items, out.count, 1);
		out.count = 0;
		for (size_t at = 0; at < size; at += PACKED_BYTES) {
			const size_t start = open_record(RECORD_COMPRESSED, 0);

			put_bytes(packed + at, MIN(size - at, PACKED_BYTES));
			close_record(start);
		}
	}
	flush();
}

static void put_attr(void)
{
	const uint64_t decoded = PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC |
				 PERF_SAMPLE_PHYS_ADDR;
	const struct perf_event_attr attr = {
		.type = raw ? IBS_TYPE : PERF_TYPE_RAW,
		.config = raw ? IBS_CNT_CTL : 0,
		.size = PERF_ATTR_SIZE_VER5,
		.sample_period = 1000,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
			       (raw ? PERF_SAMPLE_RAW : decoded) |
			       (chains ? PERF_SAMPLE_CALLCHAIN : 0),
		.mmap_data = 1,
		.sample_id_all = 1,
	};

	put_bytes(&attr, PERF_ATTR_SIZE_VER5);
}

/* Each node has two CPUs and one block of memory. */
static void put_feature(enum feature_id id)
{
	if (id == FEATURE_NUMA_TOPOLOGY) {
		put_half((uint32_t)nodes);
		for (uint32_t node = 0; node < nodes; node++) {
			AUTO_FREE char *cpus = xasprintf("%u-%u", 2 * node, 2 * node + 1);

			put_half(node);
			put(NODE_BYTES >> 10);
			put(0);
			put_string(cpus);
		}
		return;
	}
	if (id == FEATURE_PMU_MAPPINGS) {
		put_half(1);
		put_half(IBS_TYPE);
		put_string("ibs_op");
		return;
	}
	put(1);
	put(NODE_BYTES);
	put(nodes);
	for (uint64_t node = 0; node < nodes; node++)
		put_bytes((uint64_t[]){ node, nodes, nodes, UINT64_C(1) << node }, 32);
}

/* Ascending. Returns how many there are. */
static size_t list_features(enum feature_id features[MOST_FEATURES])
{
	size_t count = 0;

	features[count++] = FEATURE_NUMA_TOPOLOGY;
	if (raw)
		features[count++] = FEATURE_PMU_MAPPINGS;
	features[count++] = FEATURE_MEM_TOPOLOGY;
	return count;
}

static void put_mappings(uint64_t address, const char *name, uint64_t inode, uint64_t time)
{
	for (uint32_t pid = FIRST_PID; pid < FIRST_PID + PROCESSES; pid++) {
		const size_t start = open_record(
			PERF_RECORD_MMAP2,
			PERF_RECORD_MISC_USER | (address == CODE ? 0 : PERF_RECORD_MISC_MMAP_DATA));

		put_task(pid);
		put_bytes((uint64_t[]){ address, address == CODE ? AREA_BYTES : data_bytes, 0, 0,
					inode, 0 },
			  48);
		put_half(PROT_READ | (address == CODE ? PROT_EXEC : PROT_WRITE));
		put_half(MAP_PRIVATE);
		put_text(name);
		close_with_trailer(start, pid, time);
	}
}

static uint64_t time_of(uint64_t sample)
{
	return (1000 + sample) * 1000000;
}

static uint64_t cpu_of(uint64_t sample)
{
	return sample / 5 % CPUS;
}

/* Zen 4's capabilities, then the registers from IbsOpCtl on. Both addresses are valid. */
static void put_ibs_load(bool hit, bool remote, uint64_t cycles, uint64_t address,
			 uint64_t physical)
{
	const uint64_t data2 = hit ? 0 : remote ? 0x13 : 3;
	const uint64_t data3 = hit ? 0x60001 : 0x160081 | cycles << 32;
	const uint64_t registers[] = { 0, 0, 0, data2, data3, address, physical };

	put_half(4 + sizeof(registers));
	put_half(0xbff);
	put_bytes(registers, sizeof(registers));
}

static void put_sample(uint64_t sample)
{
	const size_t start = open_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
	const uint64_t process = sample % PROCESSES, turn = sample / PROCESSES % 8;
	const uint64_t random = sample * UINT64_C(0x9e3779b97f4a7c15) >> 24;
	const uint64_t offset = random % data_bytes & ~UINT64_C(7), stack = (random >> 28) % STACKS;
	const bool hit = turn >= 4, remote = turn < process;
	const uint64_t level = hit	? PERF_MEM_S(LVL, L1)
			       : remote ? PERF_MEM_S(LVL, REM_RAM1)
					: PERF_MEM_S(LVL, LOC_RAM);
	const uint64_t cycles = hit ? 5 : remote ? 600 : 200;
	const uint64_t physical = (cpu_of(sample) / 2 + remote) % nodes * NODE_BYTES + AREA_BYTES +
				  offset % AREA_BYTES;

	put(CODE + stack / 4 * 16);
	put_half((uint32_t)(FIRST_PID + process));
	put_half((uint32_t)(FIRST_PID + process + (threaded ? PROCESSES : 0)));
	put(time_of(sample));
	if (!raw)
		put(DATA + offset);
	put(cpu_of(sample));
	put(1000);
	if (chains) {
		put(1 + DEPTH);
		put((uint64_t)PERF_CONTEXT_USER);
		put(CODE + stack / 4 * 16);
		for (uint64_t frame = 1; frame < DEPTH; frame++)
			put(CODE + frame * 0x10000 + (stack >> (frame - 1)) * 16);
	}
	if (raw) {
		put_ibs_load(hit, remote, cycles, DATA + offset, physical);
	} else {
		put(cycles);
		put(PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, HIT) | level);
		put(physical);
	}
	close_record(start);
}

/* perf tells of a loss twice: when the kernel does, and in a total that has no time. */
static void put_loss(uint64_t time)
{
	size_t start = open_record(PERF_RECORD_LOST, 0);

	put(0);
	put(LOST);
	close_with_trailer(start, FIRST_PID, time);
	start = open_record(PERF_RECORD_LOST_SAMPLES, 0);
	put(LOST);
	close_with_trailer(start, 0, 0);
}

/* `type` is a fork or an exit; `thread` is 0 or 1. */
static void put_threads(uint32_t type, uint32_t thread, uint64_t time)
{
	for (uint32_t pid = FIRST_PID; threaded && pid < FIRST_PID + PROCESSES; pid++) {
		const size_t start = open_record(type, 0);

		put_task(pid);
		put_half(pid + thread * PROCESSES);
		put_half(pid);
		put(time);
		close_with_trailer(start, pid, time);
	}
}

static void write_records(uint64_t samples)
{
	const uint64_t round = CLAMP(samples / 5, 1, LONGEST_ROUND);

	for (uint32_t process = 0; process < PROCESSES; process++) {
		const size_t start = open_record(PERF_RECORD_COMM, 0);
		AUTO_FREE char *name = xasprintf("load%u", process);

		put_task(FIRST_PID + process);
		put_text(name);
		close_with_trailer(start, FIRST_PID + process, 0);
	}
	put_mappings(CODE, "/code/load", 1, 0);
	put_mappings(DATA, "/data/first", 2, 0);
	put_threads(PERF_RECORD_FORK, 1, time_of(0) - 2);
	put_threads(PERF_RECORD_EXIT, 0, time_of(0) - 1);
	for (uint64_t first = 0; first < samples; first += round) {
		for (uint64_t cpu = 0; cpu < CPUS; cpu++)
			for (uint64_t i = first; i < MIN(first + round, samples); i++)
				if (cpu_of(i) == cpu)
					put_sample(i);
		if (first / round == samples / 2 / round + 1)
			put_mappings(DATA, "/data/second", 3, time_of(samples / 2) - 1);
		close_record(open_record(RECORD_FINISHED_ROUND, 0));
		flush_records();
	}
	put_threads(PERF_RECORD_EXIT, 1, time_of(samples - 1) + 1);
	if (lossy)
		put_loss(time_of(samples));
	flush();
}

static void write_pipe(uint64_t samples)
{
	enum feature_id features[MOST_FEATURES];
	const size_t count = list_features(features);
	size_t start;

	put(FILE_MAGIC);
	put(PIPE_HEADER_BYTES);
	start = open_record(RECORD_ATTR, 0);
	put_attr();
	close_record(start);
	for (size_t i = 0; i < count; i++) {
		start = open_record(RECORD_FEATURE, 0);
		put(features[i]);
		put_feature(features[i]);
		close_record(start);
	}
	flush();
	write_records(samples);
}

static void write_file(uint64_t samples)
{
	enum feature_id features[MOST_FEATURES];
	const size_t count = list_features(features);
	const uint64_t attrs = HEADER_WORDS * sizeof(uint64_t), entry = PERF_ATTR_SIZE_VER5 + 16;
	uint64_t table[MOST_FEATURES][2] = { { 0 } }, present = 0, end;

	if (fseek(stdout, (long)(attrs + entry), SEEK_SET))
		err(1, "stdout");
	write_records(samples);
	end = (uint64_t)ftell(stdout);
	put_bytes(table, count * sizeof(*table));
	for (size_t i = 0; i < count; i++) {
		table[i][0] = end + out.count;
		put_feature(features[i]);
		table[i][1] = end + out.count - table[i][0];
		present |= UINT64_C(1) << features[i];
	}
	memcpy(out.items, table, count * sizeof(*table));
	flush();
	rewind(stdout);
	put_bytes((uint64_t[HEADER_WORDS]){ FILE_MAGIC, attrs, entry, attrs, entry, attrs + entry,
					    end - attrs - entry, 0, 0, present },
		  attrs);
	put_attr();
	put(0);
	put(0);
	flush();
}

int main(int argc, char **argv)
{
	for (int option; (option = getopt(argc, argv, "pzglrtwn:")) != -1;) {
		if (option == '?')
			return 1;
		pipe_form |= option == 'p';
		compressed |= option == 'z';
		chains |= option == 'g';
		lossy |= option == 'l';
		raw |= option == 'r';
		threaded |= option == 't';
		data_bytes <<= option == 'w' ? 6 : 0;
		if (option == 'n')
			nodes = CLAMP(strtoull(optarg, NULL, 10), 2, 64);
	}
	if (optind != argc - 1)
		errx(1,
		     "usage: tool-perfdata [-p] [-z] [-g] [-l] [-r] [-t] [-w] [-n NODES] SAMPLES");
	(pipe_form ? write_pipe : write_file)(strtoull(argv[optind], NULL, 10));
	vec_free(&out);
	return fflush(stdout) != 0;
}
