/* The way back from a service's actions. */
#pragma once

#include "common/advice/workload.h"

/*
 * Restores each affinity and the cpuset. Pages go back only if most were on one node, since nothing
 * remembers where each was. NULL if there is nothing to restore.
 */
const struct action *undo_actions(const struct workload *workload, const struct action *actions,
				  struct arena *arena);
