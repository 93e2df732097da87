/* IBS op records as a kernel before 6.1 writes them, with nothing decoded. */
#pragma once

#include "common/perf/pfwrapper.h"
#include "common/util/intmap.h"

#define CODE UINT64_C(0x400000)
#define CODE_BYTES 0x100000
#define DATA UINT64_C(0x7f0000000000)
/* A physical address has its node above this bit. */
#define NODE_SHIFT 36
#define RECORD_ID 1
#define MOST_RECORD_WORDS 40

#define ZEN4_CAPS UINT64_C(0xbff)
#define UNDECODED 0x05080021

/* IbsOpData3, with both addresses valid. */
#define STORE 0x60002
#define L1_LOAD 0x60001
#define L2_LOAD 0x60081
#define FAR_LOAD 0x160081

struct op_registers {
	uint64_t data2, data3;
};

struct op_sample {
	uint64_t pid, tid, cpu, time;
	uint64_t stack; /* Any number: it stands for a chain of 4 to 16 frames. */
	uint64_t offset, node;
	struct op_registers op;
};

static inline uint64_t scramble(uint64_t number)
{
	return hash_mix(hash_mix(0, number), number);
}

static inline uint64_t draw(uint64_t *draws, uint64_t below)
{
	return (uint64_t)((__uint128_t)scramble(++*draws) * below >> 64);
}

/* The shares of the example in the kernel's perf-amd-ibs.txt: 62% no memory, 0.4% DRAM. */
static inline struct op_registers draw_op(uint64_t *draws, bool mixed, bool remote)
{
	const uint64_t per_mille = mixed ? draw(draws, 1000) : 999;

	if (per_mille < 620)
		return (struct op_registers){ 0 };
	if (per_mille < 950)
		return (struct op_registers){ 0, per_mille < 740 ? STORE : L1_LOAD };
	if (per_mille < 980)
		return (struct op_registers){ 0, L2_LOAD | (12 + draw(draws, 8)) << 32 };
	if (per_mille < 996)
		return (struct op_registers){ 1, FAR_LOAD | (40 + draw(draws, 40)) << 32 };
	return (struct op_registers){ remote ? 0x13 : 3, FAR_LOAD | (250 + draw(draws, 600))
									    << 32 };
}

static inline struct perf_event_attr ibs_attr(void)
{
	const struct event_plan ibs = { .attr.sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_ADDR |
							    PERF_SAMPLE_WEIGHT |
							    PERF_SAMPLE_DATA_SRC |
							    PERF_SAMPLE_PHYS_ADDR };

	return pf_attr(&ibs, (struct pf_where){ 0, -1 }, 65536);
}

/* Returns how many words it took. */
static inline size_t write_record(uint64_t words[MOST_RECORD_WORDS], const struct op_sample *sample)
{
	const uint64_t depth = 4 + sample->stack % 13,
		       ip = CODE + scramble(sample->stack) % CODE_BYTES;
	const uint64_t head[] = { 0,
				  RECORD_ID,
				  ip,
				  sample->pid | sample->tid << 32,
				  sample->time,
				  0,
				  sample->cpu,
				  65536,
				  depth + 1,
				  PERF_CONTEXT_USER };
	const uint64_t tail[] = { 68 | ZEN4_CAPS << 32,
				  0xe1000,
				  ip,
				  0,
				  sample->op.data2,
				  sample->op.data3,
				  DATA + sample->offset,
				  sample->node << NODE_SHIFT | (sample->offset + 4096),
				  0,
				  0,
				  UNDECODED,
				  0 };
	const size_t count = ARRAY_SIZE(head) + depth + ARRAY_SIZE(tail);
	const struct perf_event_header header = { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
						  (uint16_t)(count * 8) };

	memcpy(words, head, sizeof(head));
	memcpy(words, &header, sizeof(header));
	for (uint64_t frame = 0; frame < depth; frame++)
		words[ARRAY_SIZE(head) + frame] =
			CODE + (sample->stack << 8 | frame) * 40503 % CODE_BYTES;
	memcpy(words + ARRAY_SIZE(head) + depth, tail, sizeof(tail));
	return count;
}
