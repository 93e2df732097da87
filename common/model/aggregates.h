/*
 * The tables of cells. Each holds every sample that it applies to, broken down by one more thing.
 * Those that can grow without end have a cap: past it the lighter stacks and spots lose detail and
 * keep their sums, and the lighter touches are dropped.
 */
#pragma once

#include "common/model/touches.h"
#include "common/model/uses.h"

enum table_kind {
	BY_BAND,       /* Every sample, by latency. */
	BY_STACK,      /* Every sample, by call chain. */
	BY_SPOT,       /* Memory samples in a mapping, by address; it may be an inexact one. */
	BY_TOUCH,      /* Those whose address is exact, by that and their instruction. */
	BY_OBJECT,     /* Memory samples, by data object and instruction. */
	BY_THREAD,     /* What is pooled in the others, by nothing but thread and node. */
	BY_ADDED_TICK, /* MEASURE_TICKS, by address; no other table has their unit. */
	TABLE_KINDS
};

/* How many of the tables are filled. */
enum depth {
	DEPTH_SUMS = -1, /* BY_BAND alone, and that without areas. */
	DEPTH_USUAL,
	DEPTH_OBJECTS, /* BY_OBJECT too. It is also filled while page faults are sampled. */
	DEPTH_TOUCHES, /* BY_TOUCH too. */
};

struct aggregates {
	struct cells tables[TABLE_KINDS];
	struct stacks stacks;
	struct touches touches;
	struct uses uses;
	enum depth depth;
	/*
	 * With so many threads and samples that BY_BAND would outgrow any cap, cache hits and
	 * stores are pooled for each process, and get no stack or spot. Local and remote accesses
	 * keep every detail.
	 */
	bool crowded;
};

void aggregates_reset(struct aggregates *aggregates);
void aggregates_free(struct aggregates *aggregates);

/* Cells on their way in, with a detail for each table; a spot, touch or use of 0 is for none. */
struct cell_batch {
	size_t count;
	struct cell cells[CELLS_BATCH];
	uint64_t details[CELLS_BATCH][BY_THREAD];
	uint32_t representatives[CELLS_BATCH]; /* The thread that stands for each one's process. */
};

bool aggregates_would_pool(const struct aggregates *aggregates, enum op op, enum level level);
/* Adds the cells to each table, and empties the batch. */
void aggregates_add(struct aggregates *aggregates, struct cell_batch *batch);
bool aggregates_are_full(const struct aggregates *aggregates);
/* Brings the tables well under their caps. It renumbers the stacks and touches. */
void aggregates_prune(struct aggregates *aggregates);
/* By id, whether a cell or a frame refers to the area. The caller frees it. */
bool *aggregates_needed_areas(const struct aggregates *aggregates, const struct areas *areas);
