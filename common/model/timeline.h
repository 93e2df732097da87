/* The samples of a snapshot by their time, in bins that grow as they fill. Zeroed, it is empty. */
#pragma once

#include "common/util/clock.h"

#include <stddef.h>

#define TIMELINE_BINS 128
#define TIMELINE_TICK_NS (100 * NS_PER_MS)

/* Each is weighted by the periods. */
struct moment {
	double all, stall_ns;
	double weight[2], square; /* Of the local and remote samples. */
};

struct timeline {
	uint32_t first_tick;
	unsigned int shift; /* A bin has 1 << shift ticks. */
	size_t count;
	struct moment bins[TIMELINE_BINS];
};

/* What comes before the first tick that it was given goes into the first bin. */
struct moment *timeline_at(struct timeline *timeline, uint32_t tick);
