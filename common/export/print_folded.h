/* Call chains as "process;root;...;leaf COUNT", which flame graph tools read. */
#pragma once

#include "common/table/table.h"

enum weight {
	WEIGHT_DEFAULT, /* Remote; but all on one node, where nothing is remote. */
	WEIGHT_REMOTE,
	WEIGHT_LOCAL,
	WEIGHT_ALL,
	WEIGHT_LATENCY,
};

/*
 * The table is of view_callchains. As in every share, a sample counts by its period; the counts
 * are scaled to add up to the number of samples, or for latency to that times the mean in cycles.
 */
void print_folded(FILE *out, const struct table *table, enum weight weight);
