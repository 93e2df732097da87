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
};

void facts_reset(struct facts *facts);
void facts_free(struct facts *facts);

/* Adds a cell to each table, under the detail that is given for it; a spot of 0 is for none. */
void facts_add(struct facts *facts, struct cell *cell, const uint64_t details[TABLE_KINDS]);
bool facts_are_full(const struct facts *facts);
/* Brings the tables well under their caps. It renumbers the stacks. */
void facts_prune(struct facts *facts);
/* By id, whether a cell or a frame refers to the area. The caller frees it. */
bool *facts_needed_areas(const struct facts *facts, const struct areas *areas);
