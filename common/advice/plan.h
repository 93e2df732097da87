/* One plan for the machine: each service is advised within the room that the others leave it. */
#pragma once

#include "common/advice/workload.h"

/*
 * Sets the diagnosis of each of these services, of which the first has the first choice. The text
 * and the actions go into the arena. It reads no file and no clock.
 */
void plan_make(const struct snapshot *snapshot, struct workload *const *workloads, size_t count,
	       struct arena *text);
