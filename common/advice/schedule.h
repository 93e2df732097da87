/* The machine's moves: each service is advised within the room that the others leave. */
#pragma once

#include "common/advice/workload.h"

/* Sets the finding of each of these services, in the arena. The first has the first choice. */
void schedule_moves(const struct snapshot *snapshot, struct workload *const *workloads,
		    size_t count, struct arena *arena);
