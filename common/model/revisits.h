/*
 * Over seconds, memory that passes from one node's thread to another's looks shared. This tells the
 * two apart, by who had used the same place a moment before each remote sample.
 */
#pragma once

#include "common/model/event.h"

enum { REVISIT_SAME_NODE, REVISIT_OTHER_NODE, REVISIT_KINDS };

/* It starts zeroed. */
struct revisits {
	struct visit {
		uint64_t place, time;
		int node;
	} latest[2048];
};

/* Takes a sample that was made on `node`. Returns its kind, or REVISIT_KINDS if it is no revisit.
 */
int revisits_take(struct revisits *revisits, const struct event *sample, int node);
