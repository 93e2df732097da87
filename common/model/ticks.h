/* Completes the timer's samples at the end of an interval, when they can be judged together. */
#pragma once

#include "common/model/cells.h"
#include "common/model/tasks.h"
#include "common/model/topology.h"
#include "common/stalls/stalls.h"

#define DOUBT_STEPS 255

/* A sample that waits to be added to the cells. */
struct open_sample {
	struct cell_key key; /* With the spot as its detail, and the CPU as its place. */
	uint64_t period;
	uint32_t latency, stack, touch, use;
	uint32_t tick; /* Of the timeline. */
	/* These are for ticks. */
	uint16_t stalled;   /* Of UINT16_MAX. */
	uint8_t doubt;	    /* Of DOUBT_STEPS. */
	uint8_t copies : 7; /* If it was filled in from another: how many that one stands for. */
	bool unread : 1;    /* All of it was, so it has a weight and does not count as a sample. */
};

/* It starts zeroed. */
struct ticks {
	VEC(struct stall_tick) list; /* One for each open sample of LEVEL_TICK. */
	VEC(uint32_t) late;	     /* The open samples that were resolved too late. */
	struct stalls stalls;
	/* As the probe measured them last, or 0. Of several pairs of nodes, the lowest figures
	 * count. */
	struct memory_speed memory, next_memory;
	double cache_bytes;
};

void ticks_free(struct ticks *ticks);
void ticks_take_probe(struct ticks *ticks, const struct event *probe);

struct tick_place {
	const struct process *process;
	const struct mapping *mapping;
	const struct shared_cache *cache; /* Or NULL. */
	int node;
};

/* `open` is the sample's, at that position in the list that ticks_settle() is given. */
void ticks_take(struct ticks *ticks, const struct event *event, const struct open_sample *open,
		size_t position, struct tick_place place);
void ticks_settle(struct ticks *ticks, struct open_sample *open, size_t count,
		  const struct tasks *tasks, const struct topology *topology);
