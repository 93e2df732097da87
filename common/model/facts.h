/*
 * The three tables of cells. Each holds every sample that it applies to, broken down by one more
 * thing. The two that can grow without end have a cap: past it the lighter half of their cells
 * lose detail, and keep their sums.
 */
#pragma once

#include "common/model/stacks.h"

enum table_kind {
	BY_BAND,  /* Every sample, by latency. */
	BY_STACK, /* Every sample, by call chain. */
	BY_SPOT,  /* Memory samples whose address is exact, by that address. */
	TABLE_KINDS
};

struct facts {
	struct cells tables[TABLE_KINDS];
	struct stacks stacks;
	bool sums_only; /* Only BY_BAND is filled. */
};

void facts_reset(struct facts *facts);
void facts_free(struct facts *facts);

/* Cells on their way in, with a detail for each table; a spot of 0 is for none. */
struct fact_batch {
	size_t count;
	struct cell cells[CELLS_BATCH];
	uint64_t details[CELLS_BATCH][TABLE_KINDS];
};

/* Adds the cells to each table, and empties the batch. */
void facts_add(struct facts *facts, struct fact_batch *batch);
bool facts_are_full(const struct facts *facts);
/* Brings the tables well under their caps. It renumbers the stacks. */
void facts_prune(struct facts *facts);
/* By id, whether a cell or a frame refers to the area. The caller frees it. */
bool *facts_needed_areas(const struct facts *facts, const struct areas *areas);
