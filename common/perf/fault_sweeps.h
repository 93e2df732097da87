/*
 * Tells from every so-manyth fault on a CPU whether its threads only sweep over memory. If the
 * address has advanced by as many pages as there were faults, the faults were on those pages.
 */
#pragma once

#include "common/model/extents.h"

/* One fault in so many comes with its stack. It is prime, so a loop's arrays all get their turn. */
#define FAULT_STACK_PERIOD 13
/* As many arrays as one loop may fill. */
#define MOST_SWEEPS 32

struct sweep_mark {
	int tid;
	uint64_t frame; /* The stack pointer. */
	uint64_t page, time;
};

/* It starts zeroed, but for the size of a page. */
struct fault_sweeps {
	uint64_t page_bytes;
	struct sweep_mark marks[MOST_SWEEPS];
	uint64_t seen, in_step; /* Marks in all, and the latest in a row that continued a sweep. */
	uint64_t latest;
};

struct sweep_step {
	struct bounds pages; /* Empty if the mark continues no sweep. */
	uint64_t began;
};

struct sweep_step fault_sweeps_take(struct fault_sweeps *sweeps, struct sweep_mark mark);
/* Whether there have been only sweeps for so long that the other faults need not be reported. */
bool fault_sweeps_suffice(const struct fault_sweeps *sweeps, uint64_t now);
