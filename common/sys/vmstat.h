/* Reads the state of the nodes' memory, and turns the kernel's running counts into differences. */
#pragma once

#include "common/model/node_state.h"
#include "common/model/topology.h"

/* The last readings. A zeroed one has none. */
struct vmstat {
	VEC(struct node_state) states;
	uint64_t time;
};

/*
 * Tells the sink the state of each node and of the machine, from the sys/ and proc/ under `root`.
 * The counts are those since the last call, and so NAN at the first. `sink` may be NULL.
 */
void vmstat_report(struct vmstat *vmstat, const char *root, const struct topology *topology,
		   const struct sink *sink);
void vmstat_free(struct vmstat *vmstat);
