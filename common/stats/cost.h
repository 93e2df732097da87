/* What advice, the pages view and migration weigh a cell by, so that they go for the same pages. */
#pragma once

#include "common/model/cells.h"

/* A hit costs next to nothing, but a process that never stalls still has hotter pages. */
#define COST_OF_HIT 1e-6

/* The cell, with its accesses as its weight; or for ticks, with the time that they stalled. */
static inline struct cell cell_by_cost(const struct cell *cell)
{
	struct cell costed = *cell;

	if (cell->key.level == LEVEL_TICK && cell->weight > 0) {
		const double stalled = MAX(cell->ns / cell->weight, COST_OF_HIT);

		costed.weight *= stalled;
		costed.square *= stalled * stalled;
	}
	return costed;
}
