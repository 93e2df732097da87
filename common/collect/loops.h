/*
 * Follows a process's loops from tick to tick. Two ticks close in time give a loop's pace, and so
 * how much of its time it would take anyway. docs/sampling.md has the method.
 */
#pragma once

#include "common/collect/locate.h"

/* A zeroed one knows none. */
struct loops {
	struct intmap by_id;
	struct intmap latest; /* The last tick of each thread in each loop. */
	/* Counts of ticks: at each access, and at the other instructions in each block of code. */
	struct intmap at_access, in_block;
};

/* What loops_judge() needs to know of a tick. */
struct loop_tick {
	const struct loop *loop; /* NULL if it is in none. */
	uint64_t near;		 /* Where in memory the loop was. */
	uint64_t instruction;	 /* 0 if there is nothing to judge. */
	struct loop_cost cost;
	bool streams; /* It is at a stream that a prefetcher can follow. */
	bool chases;
	double bytes; /* See struct progress. */
};

/*
 * Takes a located tick. A tick at one of several streams that move alike may be handed to another
 * of them, so that each gets its share; and one that waits for a store, to that store.
 */
struct loop_tick loops_take(struct loops *loops, struct known_code *known,
			    const struct progress *progress, const struct scatter *scatter,
			    struct event *tick);
/* Sets the sample's `pace`. This is best left to the end of the batch. */
void loops_judge(const struct loops *loops, const struct loop_tick *tick, struct sample *sample);
/* Between batches: forgets everything if there is too much. */
void loops_tidy(struct loops *loops);
size_t loops_bytes(const struct loops *loops);
void loops_clear(struct loops *loops);
