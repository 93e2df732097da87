/*
 * Over seconds, memory that passes from one node's thread to another's looks shared. This tells the
 * two apart, by who had used the same place a moment before each remote sample.
 */
#pragma once

#include "common/model/event.h"
#include "common/util/alloc.h"

enum { REVISIT_COLD, REVISIT_HOT, REVISIT_HEATS };
/* Revisits are counted within so many times of the visit before, each twice as long as the last. */
#define REVISIT_GAPS 3

/*
 * Most revisits can be to a few hot places that take hardly any of the samples. So those are
 * counted apart, and each class of places speaks only for its own samples.
 */
struct revisit_counts {
	struct revisit_class {
		uint32_t samples, revisits[REVISIT_GAPS], from_others[REVISIT_GAPS];
	} by_heat[REVISIT_HEATS];
};

struct place_visit {
	uint64_t place, time;
	int node;
	bool soon; /* After the visit before it. */
};

/* It starts zeroed. */
struct revisits {
	VEC(struct open_visit {
		struct place_visit visit;
		struct revisit_counts *counts;
	}) open;
	struct place_visit latest[2048];
};

/* Takes a sample that was made on `node`. `counts` is NULL, or has to last until it is settled. */
void revisits_take(struct revisits *revisits, const struct event *sample, int node,
		   struct revisit_counts *counts);
void revisits_settle(struct revisits *revisits);
